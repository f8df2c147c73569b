-- Whether the catalog has room for dot products along the sum, or much need of them.
return catalog.has("gemm,conv_bwd_weight/*/*/c") or not require("targets.cpu.is_tight")
