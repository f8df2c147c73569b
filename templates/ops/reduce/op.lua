-- Reduction of a row-major tensor over any set of its axes.
local layouts = require("lib.layouts")

-- In the order of reduce_function in geometry.h.
local functions = {
    "sum",
    "mean",
    "max",
    "min",
    "mul",
    "norm_lp_max",
    "norm_lp_sum",
    "norm_lp_power_p_max",
    "norm_lp_power_p_sum",
}

---@type Op
return {
    interface = 1,
    name = "reduce",
    keys = {
        { name = "shape", kind = "sizes", help = "input size" },
        { name = "axes", kind = "list", help = "the axes to reduce, counted from 0" },
        { name = "fn", kind = "choice", default = "sum", choices = functions, help = "how values combine" },
        { name = "p", kind = "real", default = "2", help = "a norm's power, at least 1" },
        { name = "eps", kind = "real", default = "0", help = "a norm's lower limit or addend" },
    },
    layouts = layouts.row_major,
    source = "ops/reduce/op.c",
}
