-- Quotients by a run-time divisor, of the numbers where multiply-and-shift would first go wrong.
return {
    interface = 1,
    name = "divide",
    keys = { { name = "by", kind = "integer", minimum = 1, help = "the divisor" } },
    layouts = { { name = "N" } },
    types = { "I8" },
    specialize = "none",
    source = "ops/divide/op.c",
}
