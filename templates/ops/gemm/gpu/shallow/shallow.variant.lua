-- Products whose time goes into storing the result.
local most_terms = 64

return {
    name = "shallow",
    summary = "a short sum and a large result: stores whole aligned runs, however the rows lie",
    ops = { "gemm" },
    targets = { "hip", "opencl" },
    source = "ops/gemm/gpu/shallow/plan.c",
    entry = "shallow_gemm",
    knobs = { "rows", "columns", "unit" },
    edges = {
        "m=531 n=131 k=5",
        ("m=40 n=288 k=%d beta=2"):format(most_terms),
        "batch=3 m=67 n=50 k=33 beta=-1",
        "batch=2 m=19 n=3 k=1 b.strides=0x3x1",
        "m=33 n=32 k=7 d.strides=0x41x1",
        "m=20 n=20 k=0",
    },
}
