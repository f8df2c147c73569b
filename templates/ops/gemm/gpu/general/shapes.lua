-- The tiles of the general product.

---@class Shape
---@field m integer
---@field n integer
---@field waves_m integer
---@field waves_n integer
---@field depth integer bytes of terms in a stage
---@field common? boolean also offered for matrices whose sizes come at run time

-- The first serves any device and job.
---@type Shape[]
return {
    { m = 64, n = 64, waves_m = 2, waves_n = 2, depth = 64, common = true },
    { m = 64, n = 64, waves_m = 2, waves_n = 2, depth = 128 },
    { m = 256, n = 128, waves_m = 4, waves_n = 2, depth = 64 },
    { m = 128, n = 128, waves_m = 2, waves_n = 4, depth = 64, common = true },
    { m = 128, n = 128, waves_m = 2, waves_n = 2, depth = 64 },
    { m = 256, n = 64, waves_m = 4, waves_n = 1, depth = 64 },
    { m = 128, n = 64, waves_m = 2, waves_n = 2, depth = 64 },
    { m = 128, n = 64, waves_m = 2, waves_n = 2, depth = 128 },
    { m = 64, n = 128, waves_m = 1, waves_n = 4, depth = 64 },
    { m = 128, n = 32, waves_m = 4, waves_n = 1, depth = 64 },
    { m = 128, n = 16, waves_m = 4, waves_n = 1, depth = 64 },
    { m = 64, n = 16, waves_m = 4, waves_n = 1, depth = 256, common = true },
    { m = 64, n = 32, waves_m = 2, waves_n = 2, depth = 256 },
    { m = 32, n = 64, waves_m = 1, waves_n = 4, depth = 128 },
    { m = 16, n = 64, waves_m = 1, waves_n = 4, depth = 256, common = true },
    { m = 16, n = 16, waves_m = 1, waves_n = 1, depth = 32 },
}
