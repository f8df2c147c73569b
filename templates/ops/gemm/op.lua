-- Batched matrix products: d = post(alpha * a * b + beta * c).
local layouts = require("lib.layouts")

---@type Op
return {
    interface = 1,
    name = "gemm",
    keys = {
        { name = "batch", kind = "integer", default = "1", help = "independent products" },
        { name = "m", kind = "integer", help = "rows of d" },
        { name = "n", kind = "integer", help = "columns of d" },
        { name = "k", kind = "integer", help = "terms in each sum" },
        { name = "alpha", kind = "real", default = "1", help = "factor of the product" },
        { name = "beta", kind = "real", default = "0", help = "factor of c, which is absent at 0" },
        { name = "plane", kind = "sizes_pair", default = "0:0", help = "ROWS:PAD, unwritten rows after every ROWS" },
    },
    layouts = layouts.gemm,
    specialize = "none",
    source = "ops/gemm/op.c",
}
