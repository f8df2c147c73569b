---@param targets string[]
---@param entry string
---@return Variant
local function variant(targets, entry)
    return {
        name = "repeat",
        summary = "copies each pixel to four",
        ops = { "upsample" },
        targets = targets,
        source = "ops/upsample/" .. entry .. ".c",
        entry = "upsample_" .. entry,
        edges = { "c=1 in=1x1", "n=2 c=19 in=3x5", "c=24 in=9x7" },
    }
end

return { variant({ "c" }, "cpu"), variant({ "hip", "opencl" }, "gpu") }
