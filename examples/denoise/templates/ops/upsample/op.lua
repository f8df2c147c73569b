-- Doubles the height and width of channels-last images by repeating each pixel.
---@type Op
return {
    interface = 1,
    name = "upsample",
    keys = {
        { name = "n", kind = "integer", default = "1", help = "batch size" },
        { name = "c", kind = "integer", help = "channels" },
        { name = "in", kind = "sizes", minimum = 1, help = "input size" },
    },
    rank_key = "in",
    layouts = { { name = "NHWC_NHWC", aliases = { "NHWC" }, rank = 2 } },
    source = "ops/upsample/op.c",
}
