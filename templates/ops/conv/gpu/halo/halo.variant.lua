-- Each edge crosses one choice of the tiling: how channels fill a chunk, folds, slices, stride phases,
-- several images to a tile, strips, and rows too odd for vectors.
local edges = {}
for _, channels in ipairs({ "c=1 k=1 g=5", "c=3 k=9", "c=4 k=4 g=6", "c=8 k=3", "c=24 k=16 g=2", "c=73 k=40" }) do
    for _, image in ipairs({ "n=3 in=7x7 filter=3 pad=1", "n=2 in=10x24 filter=3x5 stride=2 pad=1x2" }) do
        edges[#edges + 1] = channels .. " " .. image
    end
end
for _, problem in ipairs({
    "n=2 c=1 k=24 in=203 filter=10 stride=5",
    "n=2 g=3 c=2 k=5 in=90 filter=7 dilation=3 pad=11:2",
    "n=2 g=4 c=1 k=1 in=16x32 filter=9 pad=4",
    "n=2 g=2 c=4 k=8 in=5x6x8 filter=3 stride=1x2x1 pad=1",
    "n=2 g=4 c=6 k=6 in=16x20 filter=5 dilation=2 pad=4",
    "n=2 g=2 c=3 k=2 in=9x11x6 filter=3 dilation=4x3x2 pad=1x3x2",
    "n=4 g=3 c=1 k=1 in=42x56 filter=7 pad=3",
    "c=8 k=24 in=140 filter=128 pad=8",
    "n=2 c=40 k=1 in=9x23 filter=5 dilation=1x4 pad=1x5",
    "n=3 c=24 k=40 in=20x16 filter=4x3 stride=4x3 pad=1",
    "n=2 c=176 k=136 in=6x6 filter=1",
    "n=2 c=16 k=8 in=9x9 filter=1 stride=3 pad=2:-1",
}) do
    edges[#edges + 1] = problem
end

---@param ops string[]
---@param source string
---@param entry string
---@param summary string
---@return Variant
local function halo(ops, source, entry, summary)
    return {
        name = "halo",
        summary = summary,
        ops = ops,
        targets = { "hip", "opencl" },
        source = "ops/conv/gpu/halo/" .. source,
        entry = entry,
        knobs = { "merge", "fold", "slice", "k", "packs", "wm", "wn", "n", "z", "y", "x", "strip", "mode", "view" },
        edges = edges,
    }
end

return {
    halo({ "conv_fwd", "conv_bwd_data" }, "gather_kernel.c", "conv_halo", "matrix units over shifted views of a patch"),
    halo({ "conv_bwd_weight" }, "weight.c", "conv_halo_weight", "matrix units over patches, in fixed splits"),
}
