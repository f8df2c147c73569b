-- Batches of products too small for a block each.
local unit = 16 -- the most matrices that a block's share must be a multiple of

return {
    name = "batched",
    summary = "many small dense products: several to a block, moved as single runs of memory",
    ops = { "gemm" },
    targets = { "hip", "opencl" },
    source = "ops/gemm/gpu/batched.c",
    entry = "batched_gemm",
    knobs = { "side", "matrices" },
    edges = {
        ("batch=%d m=9 n=7 k=5"):format(5 * unit + 3),
        ("batch=%d m=16 n=16 k=16 beta=-1"):format(unit),
        ("batch=%d m=1 n=2 k=3"):format(40 * unit + 1),
        ("batch=%d m=2 n=3 k=0"):format(unit),
    },
}
