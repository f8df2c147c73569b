-- y[a][b] = gain * x[a - by][b] + scale[a], for what the pooling example leaves out of a simple variant:
-- integers, a second input of another type, a transposed layout, and every kind of key.
return {
    interface = 1,
    name = "shift",
    keys = {
        { name = "size", kind = "sizes", help = "rows and columns" },
        { name = "by", kind = "sizes_pair", default = "1:0", help = "rows added before and after" },
        { name = "gain", kind = "real", default = "0.5", help = "factor of x" },
        { name = "min", kind = "real", default = "-inf", help = "lowest result; kernels have a macro MIN too" },
    },
    rank_key = "size",
    layouts = { { name = "AB_A_AB", rank = 2 }, { name = "BA_A_AB", rank = 2 }, { name = "AB_A_BA", rank = 2 } },
    types = { "FP32", "FP16", "U8" },
    source = "ops/shift/op.c",
}
