-- The product on Hopper's warpgroup instructions.
local kinds = require("ops.gemm.gpu.edges").for_each_kind({
    name = "wgmma",
    summary = "persistent implicit GEMM on Hopper's wgmma, fed by tiled and im2col tensor maps",
    targets = { "hip" },
    source = "ops/gemm/gpu/wgmma/offer.c",
    entry = "wgmma_product",
    knobs = { "tile_m", "tile_n", "tile_k", "swaps", "holds", "teams", "pairs", "taps", "splits", "turns", "trims" },
}, 128, 128, 64)

-- Only large problems take tiles of odd heights, taps that share a box, or planes that drift.
local matrices, convolutions = kinds[1].edges, kinds[2].edges
table.insert(matrices, "m=703 n=3072 k=256")
table.insert(convolutions, "n=16 c=64 k=64 in=60x63 filter=3 pad=1")
table.insert(convolutions, "n=8 g=2 c=56 k=40 in=5000 filter=7 dilation=3 pad=5:9")
table.insert(convolutions, "n=9 c=528 k=80 in=33x33 filter=1")
table.insert(convolutions, "n=48 c=72 k=656 in=14x14 filter=1")
return kinds
