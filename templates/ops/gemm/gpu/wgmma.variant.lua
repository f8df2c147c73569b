-- The product on Hopper's warpgroup instructions.
return require("ops.gemm.gpu.edges").for_each_kind({
    name = "wgmma",
    summary = "persistent implicit GEMM on Hopper's wgmma, fed by tiled and im2col tensor maps",
    targets = { "hip" },
    types = { "FP32", "FP16", "BF16", "FP8", "I8", "U8" },
    source = "ops/gemm/gpu/wgmma.c",
    entry = "wgmma_product",
    knobs = { "tile_m", "tile_n", "swaps", "teams", "pairs", "taps", "splits" },
}, 128, 128, 64)
