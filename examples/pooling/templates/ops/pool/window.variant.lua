---@param targets string[]
---@param entry string
---@return Variant
local function variant(targets, entry)
    return {
        name = "window",
        summary = "reads each window whole, for every channel",
        ops = { "pool" },
        targets = targets,
        source = "ops/pool/" .. entry .. ".c",
        entry = "pool_" .. entry,
        edges = { "c=1 in=2x2", "n=2 c=19 in=7x40 window=3 pad=1", "c=24 in=9x5 window=3x2 stride=1 pad=1 fn=average" },
    }
end

return { variant({ "c" }, "cpu"), variant({ "hip", "opencl" }, "gpu") }
