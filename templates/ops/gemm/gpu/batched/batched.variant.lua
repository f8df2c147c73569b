-- Batches of products small enough to lie whole in shared memory.
return {
    name = "batched",
    summary = "many small dense products, or many short rows: moved as single runs of memory",
    ops = { "gemm" },
    targets = { "hip", "opencl" },
    source = "ops/gemm/gpu/batched/plan.c",
    entry = "batched_gemm",
    knobs = { "side", "matrices", "rotates" },
    edges = {
        "batch=83 m=9 n=7 k=5",
        "batch=16 m=16 n=16 k=16 beta=-1",
        "batch=3 m=41 n=39 k=19",
        "batch=25 m=1 n=16 k=64",
        "batch=641 m=1 n=2 k=3",
        "batch=61 m=7 n=11 k=11 b.strides=0x11x1",
        "batch=16 m=2 n=3 k=0",
    },
}
