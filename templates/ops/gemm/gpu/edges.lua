-- Problems at the limits of a tiled product.
local edges = {}

---@param m integer
---@param n integer
---@param k integer
---@return string[]
local function of_matrices(m, n, k)
    local plane = (m + 16) // 5
    return {
        ("m=%d n=%d k=%d"):format(m, n, k),
        ("m=%d n=%d k=%d"):format(m + 1, n - 1, k + 1),
        ("batch=2 m=%d n=%d k=%d alpha=0.5 beta=2"):format(m + 16, n + 16, 5 * k - 16),
        ("m=%d n=%d k=%d"):format(9 * m + 16, n + 16, 16),
        ("m=%d n=%d k=%d plane=%d:3"):format(5 * plane, n // 2, k, plane),
        ("m=16 n=16 k=%d"):format(70 * k),
        ("batch=3 m=%d n=%d k=%d beta=2 b.strides=0x%dx1 c.strides=0x1x0"):format(m // 2, k, k, k + 16),
        "m=33 n=35 k=37 a.strides=0x48x0 b.strides=0x1x0",
        "batch=3 m=2 n=3 k=0",
    }
end

---@param m integer
---@param n integer
---@param k integer
---@return string[]
local function of_convolutions(m, n, k)
    return {
        ("n=2 c=%d k=%d in=8x%d filter=1"):format(k, n, m // 8),
        ("n=3 c=%d k=%d in=5x7 filter=3 pad=1"):format(k + 16, n + 16),
        ("n=2 g=2 c=%d k=%d in=9x8 filter=3x2 stride=2 pad=1x0:1x-1"):format(k // 2, n // 2),
        ("c=16 k=32 in=%d filter=5 stride=4 dilation=2 pad=7"):format(4 * m + 1),
        "n=2 c=16 k=16 in=4x5x6 filter=2x1x3 stride=1x3x2 dilation=2x1x3 pad=1x0x2",
        "n=2 g=3 c=5 k=3 in=6x7 filter=2x3 stride=3x1 pad=2",
        ("n=9 c=16 k=16 in=%d filter=2"):format(8 * k),
        ("n=3 g=2 c=%d k=16 in=7x16 filter=3 pad=1"):format(k + 16),
        "n=0 c=2 k=2 in=3x3 filter=1",
    }
end

-- One description for GEMM and one for convolution, which differ in their edges.
---@param variant table
---@param m integer the tile's rows
---@param n integer its columns
---@param k integer its terms
---@return table[]
function edges.for_each_kind(variant, m, n, k)
    local kinds = {
        { ops = { "gemm" }, edges = of_matrices(m, n, k) },
        { ops = { "conv_fwd", "conv_bwd_data", "conv_bwd_weight" }, edges = of_convolutions(m, n, k) },
    }
    for _, kind in ipairs(kinds) do
        for field, value in pairs(variant) do
            kind[field] = value
        end
    end
    return kinds
end

return edges
