-- CPU convolution with few channels in a group.
local tiles = require("ops.conv.cpu.narrow.tiles")

local sliding_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=35 c=1 k=1 in=5x6x7 filter=3x2x3 stride=1x2x3 dilation=2x1x2 pad=2",
    "g=16 c=1 k=1 in=4x40 filter=1x3 stride=3x2 dilation=1x4 pad=0x5",
    "g=3 c=1 k=1 in=25x25 filter=23x23 pad=11", -- more terms than a float sums exactly
    "g=16 c=1 k=1 in=1100 filter=4 pad=3:0", -- several boxes in a row
    "g=5 c=1 k=1 in=3x40x1 filter=2x3x1 stride=1x2x1", -- columns become rows
    "g=1024 c=1 k=1 in=6x9 filter=3x3 pad=1", -- pixels that collide in L1: the output is copied
    "g=2048 c=1 k=1 in=3x4 filter=7x2 pad=3x0", -- and here the input
    "g=9 c=1 k=2 in=7x9 filter=3x3 pad=1",
    "g=16 c=1 k=3 in=3x9 filter=1x3", -- a ragged block that ends a whole vector
    "g=5 c=2 k=4 in=6x9 filter=2x3",
    "g=11 c=3 k=3 in=6x6 filter=3x3 pad=1",
    "n=3 g=8 c=4 k=4 in=20x30 filter=3x3 pad=1",
    "g=3 c=8 k=8 in=7x7 filter=3x3 stride=2 pad=1",
    "g=7 c=4 k=6 in=3x4x9 filter=2x3x3 pad=1", -- inputs in two parts, and for backward data three
    "g=6 c=7 k=3 in=4x9 filter=2x3",
    "n=2 g=40 c=1 k=1 in=11x13 filter=3x3 dilation=2x3 pad=5x1:0x4", -- rolls between each other, some all padding
    "g=24 c=1 k=1 in=3x9x5 filter=2x3x3 stride=2x1x1 pad=1",
    "g=16 c=1 k=1 in=2x19x600 filter=1x3x3 stride=2 pad=1", -- a roll in a slice of padding
    "n=2 g=33 c=1 k=1 in=14x12 filter=3x3 stride=2 pad=0x3:-3x4", -- rolls that start on the other phases
}
local sweep_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=3 c=2 k=2 in=5x6x7 filter=3x2x3 stride=1x2x3 dilation=2x1x2 pad=2",
    "g=2 c=1 k=1 in=9001 filter=35 pad=17", -- a row folded into strips, in several boxes
    "g=2 c=1 k=2 in=130x150 filter=3x3 pad=1", -- boxes inside the image and at each edge
}
for _, isa in ipairs({ { registers = 16 }, { registers = 32 } }) do
    local strip = tiles.strip(isa)
    for taps = 1, tiles.run(isa) + 1 do
        local width = strip + taps % 3 - 1
        table.insert(sliding_edges, ("g=16 c=1 k=1 in=3x%d filter=2x%d pad=0x%d"):format(width, taps, taps // 2))
        table.insert(sweep_edges, ("g=2 c=1 k=1 in=%dx17 filter=%dx2 pad=%dx0"):format(width, taps, taps // 2))
    end
end

local gather_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=35 c=1 k=1 in=5x6x7 filter=3x2x3 stride=1x2x3 dilation=2x1x2 pad=2",
    "n=11 g=20 c=1 k=3 in=2x1 filter=5x3 stride=4x1 pad=3x1", -- taps that meet only padding
    "g=4 c=1 k=1 in=5x5x5 filter=13 stride=4 pad=6", -- more taps than terms, unless short phases drop theirs
    "g=16 c=1 k=2 in=2500 filter=1 stride=2", -- several boxes in a row, and a phase with no taps
    "n=3 g=7 c=3 k=1 in=6x9 filter=2x3 pad=1", -- folded lanes, the last of bytes half empty
    "g=23 c=3 k=2 in=3x11 filter=3x2 stride=2x1 pad=1", -- more bytes in a block than lanes
    "n=19 g=5 c=2 k=2 in=7x6 filter=4x3 stride=2x1 dilation=1x2", -- strips across the images
    "g=1 c=4 k=4 in=7x7 filter=3x3 pad=1",
    "n=40 g=33 c=6 k=3 in=3x3 filter=2x2 stride=2",
    "g=2 c=16 k=16 in=5x9 filter=3x2 stride=2x1 pad=1",
}

local shuffle_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=3 c=2 k=3 in=5x6x7 filter=3x2x3 stride=1x2x3 dilation=2x1x2 pad=2",
    "n=7 g=2 c=5 k=3 in=4x301 filter=2x3 stride=3 pad=1", -- short cells on two axes; the last words lack planes
    "n=5 g=37 c=3 k=3 in=5x4 filter=4x2 stride=3x1 pad=1", -- the last cell lacks groups
    "n=9 g=5 c=2 k=6 in=2x2 filter=2x2", -- cells of several groups or images, whose channels wrap
    "n=3 c=12 k=1 in=7x40 filter=3x3 stride=3 pad=1", -- an output in several lanes
    "n=2 g=40 c=1 k=2 in=9x70 filter=1x1 stride=2x3 pad=2x0", -- inputs that are skipped, and blank vectors
    "n=6 g=2 c=2 k=2 in=150x130 filter=2x2 pad=1", -- boxes inside the image and at each edge
    "g=48 c=3 k=3 in=6x9 filter=5x5 stride=4", -- a full table, so a smaller cell
}

local winograd_edges = {
    "g=17 c=1 k=1 in=9x11 filter=2x5 pad=1x6:2x0",
    "n=2 g=5 c=2 k=2 in=4x9x35 filter=1x3x3 pad=1", -- two batches of tiles
    "g=4 c=4 k=4 in=3x6x6 filter=1x3x4 pad=1",
    "g=2 c=1 k=2 in=21x26 filter=13x9 pad=6x4", -- pieces
    "g=4 c=1 k=1 in=530x9 filter=5x5 pad=2", -- several boxes in a column
    "g=7 c=3 k=3 in=2x2 filter=3x3 pad=9",
}

local planar_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=3 c=2 k=3 in=5x6x7 filter=3x2x3 stride=1x2x3 dilation=2x1x2 pad=2",
    "c=3 k=5 in=4x40 filter=1x3 stride=3x2 dilation=1x4 pad=0x5",
    "c=250 k=2 in=5x5 filter=3x3 pad=1", -- a sum in parts
    "c=2 k=1 in=9000 filter=10 stride=5", -- several boxes in a row
    "c=17 k=3 in=70x150 filter=3x3 pad=1", -- boxes inside the image and at each edge
    "c=3 k=3 in=9x37 filter=3x3 stride=1x3 pad=1", -- few channels and phases are shuffled into place
    "c=3 k=50 in=20x20 filter=7x7 stride=2 pad=3",
    "n=37 g=2 c=3 k=2 in=3x5x7 filter=3x3x3 stride=2 pad=1", -- images join, and the last box has fewer
    "n=3 c=5 k=6 in=5x23 filter=2x5 stride=2x4 pad=0x2", -- wide pixels are dealt, and woven in two passes
    "n=3 c=1 k=2 in=3x4 filter=1x3 stride=2x1 pad=1x4:0x2", -- a box of one row, which no tap reaches
    "c=7 k=2 in=5x40 filter=2x3 stride=1x2 pad=1", -- words of bytes from a pitch of 14, and of 2 with channels first
    "g=2 c=2 k=3 in=4x37 filter=2x4 stride=1x2 pad=1", -- full words of BF16
    "c=530 k=2 in=3x9 filter=2x2", -- and a sum of them in parts
    "g=2 c=1 k=1 in=33 filter=1 stride=2", -- the channels of all groups are woven together
    "n=4 g=7 c=3 k=3 in=136 filter=1", -- rows that run on, and end inside a vector
}
for _, tile in ipairs(tiles.planar({ registers = 32 }, false)) do
    local width = 16 * tile.vectors + 1
    table.insert(planar_edges, ("g=2 c=%d k=%d in=%d filter=3 pad=1"):format(tile.outputs, tile.outputs, width))
end

local dot_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=35 c=1 k=1 in=5x6x7 filter=3x2x3 stride=2x3x1 dilation=2x1x2 pad=2",
    "g=16 c=1 k=1 in=4x40 filter=1x3 stride=3x2 dilation=1x7 pad=0x5", -- words with no taps
    "g=3 c=1 k=1 in=40x75 filter=9x9 pad=4", -- several boxes in a column
    "g=16 c=1 k=1 in=1101 filter=4 pad=3:0", -- and in a row
    "g=5 c=1 k=1 in=7x1 filter=3x3 pad=1", -- a row with no pitch of its own
    "g=7 c=1 k=3 in=3x19 filter=1x5 stride=1x3",
    "g=5 c=2 k=4 in=6x9 filter=2x3",
    "g=11 c=3 k=3 in=6x6 filter=3x3 pad=1",
    "g=3 c=4 k=4 in=7x7 filter=3x3 stride=2 pad=1",
    "g=13 c=4 k=4 in=3x4x19 filter=3x3x3 pad=1", -- two blocks at once, the last ragged
    "g=5 c=4 k=16 in=40 filter=5 stride=3 dilation=2 pad=4",
    "g=33 c=1 k=1 in=7x830 filter=2x4 stride=3x5 pad=1", -- phases along the width, one with no taps
    "g=3 c=16 k=16 in=5x9 filter=3x2 stride=2x1 pad=1",
}
for count = 1, 9 do -- pairs or taps in registers
    table.insert(dot_edges, ("g=16 c=1 k=1 in=2x%d filter=1x%d"):format(3 * count - 1 - count % 2, count))
end

local column_edges = {
    "g=17 c=1 k=1 in=9x11 filter=3x3 stride=2 pad=1x2:2x0",
    "n=2 g=70 c=1 k=1 in=3x6x7 filter=1x2x3 dilation=1x2x3 pad=1x2x4", -- several walks in a row
    "g=64 c=1 k=1 in=5x21 filter=3x3 stride=3x4 dilation=1x2",
    "g=1100 c=1 k=1 in=70 filter=3 pad=2:0", -- two slabs, and several boxes in a row
}

---@param folder string
---@param variant table what sets it apart
---@return Variant
local function narrow(folder, variant)
    variant.ops, variant.targets = variant.ops or { "conv_fwd", "conv_bwd_data", "conv_bwd_weight" }, { "c" }
    variant.source, variant.entry = ("ops/conv/cpu/narrow/%s/plan.c"):format(folder), variant.name
    return variant
end

return {
    narrow("sliding", {
        name = "sliding",
        summary = "a vector of whole groups; each input is loaded once for a run of taps",
        knobs = { "blocks", "kilobytes", "copy" },
        edges = sliding_edges,
    }),
    narrow("gather", {
        name = "gather",
        summary = "a vector of whole groups; each tap loads its inputs for outputs from any rows and images",
        knobs = { "method" },
        edges = gather_edges,
    }),
    narrow("dot", {
        name = "dot",
        summary = "sliding's vectors of whole groups, with dot-product instructions",
        types = { "BF16", "I8", "U8" },
        knobs = { "wide", "kilobytes" },
        edges = dot_edges,
    }),
    narrow("column", {
        name = "column",
        summary = "depthwise 3x3 with channels last: each column's three inputs are one dot product's word",
        ops = { "conv_fwd", "conv_bwd_data" },
        types = { "BF16", "I8", "U8" },
        layouts = "NWGC,NHWGC,NDHWGC",
        edges = column_edges,
    }),
    narrow("shuffle", {
        name = "shuffle",
        summary = "a vector of outputs as they lie in memory; a table permutes bytes of the input into place",
        knobs = { "axis", "extent", "fold", "woven" },
        edges = shuffle_edges,
    }),
    narrow("winograd", {
        name = "winograd_narrow",
        summary = "sliding's vectors of whole groups, with fewer multiplications by transforming tiles",
        types = { "FP32", "FP16", "BF16", "FP8", "FP8_FNUZ" },
        knobs = { "outputs" },
        edges = winograd_edges,
    }),
    narrow("planar", {
        name = "planar",
        summary = "a vector of pixels, from padded planes of the input",
        knobs = { "kilobytes", "outputs" },
        edges = planar_edges,
    }),
    narrow("planar", {
        name = "sweep",
        summary = "planar, for one or two outputs a group: strips of rows sweep down each plane",
        types = { "FP32", "FP16", "FP8", "FP8_FNUZ" },
        layouts = "NGC*,GN*",
        knobs = { "kilobytes" },
        edges = sweep_edges,
    }),
}
