-- Reduction on the CPU.
local edges = {
    "shape=1 axes=0",
    "shape=3x0x2 axes=1",
    "shape=5x1x7 axes=1 fn=norm_lp_sum eps=0.5",
    "shape=70001 axes=0 fn=mean", -- pieces of one row, split among threads
    "shape=30001x3 axes=0 fn=mean", -- short rows, taken several at a time
    "shape=3x300x4100 axes=1 fn=max", -- blocks of columns
    "shape=2x131x33x10 axes=1,3 fn=norm_lp_max", -- columns, then rows of those
    "shape=700x3x2 axes=1 fn=min", -- panels
    "shape=3x4x5x6x7 axes=0,2,4 fn=norm_lp_power_p_sum p=1",
    "shape=2x3x2x3x2x3x2x3 axes=1,3,5,7 fn=norm_lp_power_p_max p=3 eps=2",
    "shape=5x17x200 axes=0,2 fn=norm_lp_sum p=2.5",
    "shape=9x300x3 axes=1 fn=norm_lp_sum", -- panels whose loads take several rows
    "shape=19x3x21 axes=1 fn=min", -- panels of two vectors
    "shape=21x1100 axes=0 fn=norm_lp_sum p=1.5", -- more rows than the buffer holds
    "shape=41x3x2 axes=1 fn=max", -- loads that take several panels
    "shape=150x3x4x6 axes=0,2", -- stacked panels
    "shape=9x3x2x260 axes=0,2", -- rows along an outer axis
    "shape=40x3x130 axes=0,2 fn=min", -- long runs as columns
    "shape=300x3 axes=0 fn=mul",
    "shape=70x4x3 axes=1 fn=mul",
    "shape=150x3x4x6 axes=0,2 fn=mul", -- stacked panels in doubles
    "shape=9x19 axes=0 fn=mul",
    "shape=19x21 axes=1 fn=mul",
    "shape=2x5x19x3 axes=1,3 fn=mul", -- runs that are merged at the end
}
for _, length in ipairs({ 2, 3, 4, 5, 8, 16, 17, 95, 96 }) do
    table.insert(edges, ("shape=37x%d axes=1 fn=%s"):format(length, length % 2 == 0 and "sum" or "max"))
    edges[#edges + 1] = length < 20 and ("shape=19x%d axes=1 fn=mul"):format(length) or nil
end

---@type Variant
return {
    name = "stream",
    summary = "reads the input once, in order, summing in FP32 pieces that are added in FP64",
    ops = { "reduce" },
    targets = { "c" },
    source = "ops/reduce/cpu/stream/plan.c",
    entry = "reduce_stream",
    edges = edges,
}
