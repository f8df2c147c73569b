-- The product that runs every job, on any GPU.
local edges = require("ops.gemm.gpu.edges")

return edges.for_each_kind({
    name = "general",
    summary = "tiled implicit GEMM on the chip's matrix instruction, for any problem",
    targets = { "hip", "opencl" },
    source = "ops/gemm/gpu/general/offer.c",
    entry = "general_product",
    knobs = require("ops.gemm.gpu.general.knobs"),
}, 64, 64, 32)
