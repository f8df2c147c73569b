-- The product on Hopper's warpgroup instructions.
return require("ops.gemm.gpu.edges").for_each_kind({
    name = "wgmma",
    summary = "persistent implicit GEMM on Hopper's wgmma, fed by tiled and im2col tensor maps",
    targets = { "hip" },
    source = "ops/gemm/gpu/wgmma/offer.c",
    entry = "wgmma_product",
    knobs = { "tile_m", "tile_n", "tile_k", "swaps", "holds", "teams", "pairs", "taps", "splits", "turns", "trims" },
}, 128, 128, 64)
