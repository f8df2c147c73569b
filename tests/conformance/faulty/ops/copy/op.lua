-- A copy whose kernels have planted faults, to show that check, bench and tune catch each.
return {
    interface = 1,
    name = "copy",
    keys = { { name = "rows", kind = "integer", help = "rows of 100 elements" } },
    layouts = { { name = "RC_RC" } },
    types = { "FP32" },
    source = "ops/copy/copy.c",
}
