-- Plain multiply-adds, for any chip. No lane needs another's data, so a "wave" is any 32 threads.

---@type MatrixRow[]
return {
    {
        name = "fma",
        types = { "FP32", "FP16", "BF16", "FP8", "FP8_FNUZ", "I8", "U8" },
        lanes = 32,
        m = 16,
        n = 8,
        k = 4,
        a = { count = 8, run = 4, at = "l / 4 + e / 4 * 8", along = "e % 4" },
        b = { count = 8, run = 4, at = "l % 4 * 2 + e / 4", along = "e % 4" },
        sums = { count = 4, run = 2, at = "l / 4 + e / 2 * 8", along = "l % 4 * 2 + e % 2" },
        rate = 0, -- the chip's own
        source = "targets/gpu/matrix/fma.gpu",
    },
}
