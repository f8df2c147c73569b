---@type Variant
return {
    name = "blocked",
    summary = "register tiles over cache blocks; takes every problem",
    ops = { "gemm" },
    targets = { "c" },
    source = "ops/gemm/cpu/blocked.c",
    entry = "gemm_blocked",
    knobs = require("targets.cpu.dense.matmul").knobs,
    edges = {
        "m=1 n=1 k=1",
        "m=5 n=15 k=3",
        "m=7 n=65 k=513",
        "m=97 n=49 k=33",
        "m=2 n=130 k=70",
        "m=3 n=2 k=70000",
        "m=145 n=17 k=1030",
        "batch=3 m=2 n=3 k=0",
        "batch=19 m=1 n=5 k=6",
        "batch=37 m=9 n=9 k=9",
        "batch=2 m=12 n=20 k=8 plane=4:1 alpha=0.5 beta=2",
    },
}
