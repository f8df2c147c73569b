-- The matrix table with a likely slip in each kind of FP16 row, which the emulator must expose.
local slips = {
    mma_fp16 = { "sums", { count = 4, run = 1, at = "l / 4 + e % 2 * 8", along = "l % 4 * 2 + e / 2" } },
    mfma3_fp16 = { "sums", { count = 4, run = 1, at = "l / 16 * 4 + e", along = "l % 16" } },
    wmma3_fp16 = { "b", { count = 16, run = 16, at = "l % 16", along = "e" } },
    wmma4_fp16 = { "sums", { count = 8, run = 1, at = "l % 16", along = "2 * e + l / 16" } },
}

local rows = {}
for _, family in ipairs({ "nvidia", "amd", "fma" }) do
    for _, row in ipairs(require("targets.gpu.matrix." .. family)) do
        local slip = slips[row.name]
        if slip then
            row[slip[1]] = slip[2]
        end
        rows[#rows + 1] = row
    end
end
return rows
