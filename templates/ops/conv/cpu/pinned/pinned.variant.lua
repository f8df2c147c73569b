-- CPU convolution compiled for the sizes that a manifest pins. Without pins there is none.
if #catalog.pins == 0 then
    return {}
end

---@type Variant
return {
    name = "pinned",
    summary = "compiled for a pin's sizes; reads the input in place, with no tables or copies",
    ops = { "conv_fwd", "conv_bwd_data" },
    targets = { "c" },
    types = { "FP32" },
    source = "ops/conv/cpu/pinned/plan.c",
    entry = "conv_pinned",
}
