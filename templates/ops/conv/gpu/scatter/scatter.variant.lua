-- Backward data where most taps of most pixels of dx meet no pixel of dy.
return {
    name = "scatter",
    summary = "for a dy much smaller than dx: multiplies each pixel by every tap, then totals those that meet",
    ops = { "conv_bwd_data" },
    targets = { "hip", "opencl" },
    source = "ops/conv/gpu/scatter/plan.c",
    entry = "conv_scatter",
    knobs = require("ops.gemm.gpu.general.knobs"),
    edges = {
        "n=5 c=16 k=32 in=4x4 filter=4",
        "n=2 g=2 c=11 k=7 in=9x8 filter=5x3 stride=2x1 dilation=1x3 pad=1x0:0x1",
        "n=3 c=1 k=5 in=23 filter=7 dilation=3",
        "c=9 k=16 in=5x4x7 filter=3x4x5 stride=2",
    },
}
