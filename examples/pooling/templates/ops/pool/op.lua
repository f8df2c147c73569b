-- Max and average pooling over channels-last images. Padding counts toward neither.
---@type Op
return {
    interface = 1,
    name = "pool",
    keys = {
        { name = "n", kind = "integer", default = "1", help = "batch size" },
        { name = "c", kind = "integer", help = "channels" },
        { name = "in", kind = "sizes", minimum = 1, help = "input size" },
        { name = "window", kind = "sizes", per_axis = true, default = "2", minimum = 1, help = "window size" },
        { name = "stride", kind = "sizes", per_axis = true, default = "2", minimum = 1, help = "step between windows" },
        { name = "pad", kind = "sizes", per_axis = true, default = "0", help = "padding on each side" },
        { name = "fn", kind = "choice", choices = { "max", "average" }, default = "max", help = "what a window gives" },
    },
    rank_key = "in",
    layouts = { { name = "NHWC_NHWC", aliases = { "NHWC" }, rank = 2 } },
    types = { "FP32", "FP16", "BF16" },
    source = "ops/pool/op.c",
}
