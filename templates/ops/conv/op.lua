-- Grouped convolution in one to three dimensions. All three directions take the forward problem.
local layouts = require("lib.layouts")

---@type Key[]
local keys = {
    { name = "n", kind = "integer", default = "1", help = "batch size" },
    { name = "g", kind = "integer", default = "1", minimum = 1, help = "groups" },
    { name = "c", kind = "integer", help = "input channels per group" },
    { name = "k", kind = "integer", help = "output channels per group" },
    { name = "in", kind = "sizes", minimum = 1, help = "input size" },
    { name = "filter", kind = "sizes", per_axis = true, minimum = 1, help = "filter size" },
    { name = "stride", kind = "sizes", per_axis = true, default = "1", minimum = 1, help = "step between outputs" },
    { name = "dilation", kind = "sizes", per_axis = true, default = "1", minimum = 1, help = "step between taps" },
    { name = "pad", kind = "sizes_pair", per_axis = true, default = "0", minimum = -(1 << 31), help = "LEFT:RIGHT" },
}

---@param name string
---@param direction string
---@return Op
local function op(name, direction)
    return {
        interface = 1,
        name = name,
        direction = direction,
        kind = "conv",
        keys = keys,
        rank_key = "in",
        layouts = layouts.conv,
        specialize = "shape",
        source = "ops/conv/op.c",
    }
end

return {
    op("conv_fwd", "Forward"),
    op("conv_bwd_data", "Backward Data"),
    op("conv_bwd_weight", "Backward Weight"),
}
