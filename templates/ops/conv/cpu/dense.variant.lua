-- The CPU variants that multiply register tiles of channels.
local all = { "conv_fwd", "conv_bwd_data", "conv_bwd_weight" }

local direct_edges = {
    "c=1 k=1 in=1 filter=1",
    "c=3 k=65 in=131 filter=4 stride=3 pad=2",
    "c=2 k=17 in=700 filter=600 pad=1",
    "c=5 k=7 in=40 filter=3 stride=11 dilation=7 pad=9",
    "n=2 g=2 c=58 k=49 in=7x9 filter=3x3 pad=1",
    "c=17 k=33 in=9x135 filter=3x2 stride=2 dilation=1x3 pad=4x0:-1x2",
    "n=3 c=6 k=20 in=3x5x4 filter=2x3x1 stride=1x2x3 pad=1",
    "c=3 k=20 in=9x75 filter=3x5 stride=2 pad=2",
    "c=1 k=19 in=400 filter=10 stride=5",
    "c=130 k=17 in=4x5 filter=3x3 dilation=2x1 pad=2x1",
    "c=2 k=3 in=9x10x9 filter=3x3x3 dilation=4", -- few words, and taps that mostly miss
    "g=2 c=24 k=21 in=6x11 filter=3x3 pad=1",
    "c=70 k=3 in=5x90 filter=3x3 stride=1x2 pad=1",
    "g=3 c=3 k=3 in=36x21 filter=4x4 pad=2",
    "n=5 g=11 c=6 k=12 in=5x3 filter=3x7 stride=2 pad=1x3",
    "n=2 g=3 c=20 k=24 in=7x9 filter=7x7 stride=2",
    "c=3 k=5 in=19x20 filter=2x9 stride=9",
    "n=2 g=2 c=5 k=3 in=6x47 filter=2x3 stride=3 pad=1 post=bias",
    "n=2 c=70 k=1 in=9x20 filter=3x2 stride=2 pad=1", -- dot products, forward
    "c=2 k=37 in=7x11 filter=3x3 stride=2 pad=1", -- and backward
    "c=1 k=20 in=1700 filter=3", -- repeated rows
    "n=0 c=2 k=3 in=4x4 filter=3",
    "c=0 k=3 in=4x4 filter=3",
}

---@type Variant[]
return {
    {
        name = "direct",
        summary = "register tiles of pixels and channels over a staged patch; takes every problem",
        ops = { "conv_fwd", "conv_bwd_data" },
        targets = { "c" },
        source = "ops/conv/cpu/direct/choose.c",
        entry = "conv_direct",
        knobs = { "method", "pixels", "parts", "bundle", "fold" },
        edges = direct_edges,
    },
    {
        name = "direct",
        summary = "blocks of the gradient summed over staged patches; takes every problem",
        ops = { "conv_bwd_weight" },
        targets = { "c" },
        source = "ops/conv/cpu/gradient/choose.c",
        entry = "conv_gradient",
        knobs = { "lanes", "pixels", "c", "k", "splits", "bundle", "images" },
        edges = direct_edges,
    },
    {
        name = "pointwise",
        summary = "a layer with one tap as a matrix product",
        ops = all,
        targets = { "c" },
        source = "ops/conv/cpu/pointwise.c",
        entry = "conv_pointwise",
        knobs = require("targets.cpu.dense.matmul").knobs,
        edges = {
            "n=2 g=2 c=5 k=17 in=7 filter=1",
            "c=513 k=65 in=7x14 filter=1",
            "n=3 c=33 k=3 in=2x3x5 filter=1",
            "n=2 g=2 c=5 k=17 in=3x8x71 filter=1 stride=2x3x2", -- backward data is scattered
        },
    },
    catalog.parameters.fastest and {
        name = "tiny",
        summary = "a layer with one tap and few channels: a short run of pixels in each lane",
        ops = { "conv_fwd", "conv_bwd_data" },
        targets = { "c" },
        source = "ops/conv/cpu/pointwise.c",
        entry = "conv_tiny",
        knobs = { "by_rows", "run" },
        edges = {
            "n=3 c=5 k=3 in=7x23 filter=1 post=bias",
            "n=2 g=3 c=3 k=6 in=5x6x7 filter=1",
            "g=37 c=2 k=4 in=3 filter=1",
            "c=1 k=1 in=500 filter=1",
        },
    } or nil,
}
