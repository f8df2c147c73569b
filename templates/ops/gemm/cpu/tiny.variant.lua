---@type Variant
return {
    name = "tiny",
    summary = "a small matrix, or a short row, in each lane",
    ops = { "gemm" },
    targets = { "c" },
    source = "ops/gemm/cpu/matmul.c",
    entry = "gemm_tiny",
    knobs = { "by_rows", "run" },
    edges = {
        "batch=16 m=1 n=1 k=1",
        "batch=1001 m=4 n=4 k=4",
        "batch=37 m=9 n=7 k=19",
        "batch=19 m=1 n=2 k=512",
        "batch=70 m=70 n=3 k=6", -- the elements of a word are far apart
        "batch=17 m=90 n=2 k=45", -- more windows than a plan holds
        "batch=3 m=75 n=5 k=9",
        "m=2051 n=3 k=3",
        "batch=2 m=300 n=7 k=2 post=bias,relu",
        "batch=3 m=531 n=2 k=5 alpha=0.5 beta=2",
    },
}
