local floats = { "FP32", "FP16", "BF16", "FP8", "FP8_FNUZ" }

local edges = {
    "c=5 k=17 in=61 filter=13 pad=6",
    "c=33 k=20 in=90 filter=3 stride=2 pad=1",
    "n=2 g=2 c=17 k=65 in=13x14 filter=3x3 pad=1",
    "g=4 c=20 k=24 in=9x11 filter=3x3 pad=1",
    "g=8 c=4 k=4 in=9x11 filter=3x3 pad=1",
    "g=4 c=8 k=8 in=5x9x11 filter=3x3x3 pad=1",
    "g=4 c=16 k=16 in=12x7 filter=3x3 pad=1",
    "n=2 c=32 k=40 in=203 filter=47 pad=20",
    "g=2 c=19 k=33 in=150 filter=64 pad=63:0",
    "c=260 k=3 in=7x7 filter=3x3 pad=1:0",
    "c=97 k=70 in=9x9 filter=3x3 pad=1",
    "c=3 k=16 in=30x41 filter=7x7 stride=2 pad=3",
    "c=32 k=33 in=24x25 filter=3x3 stride=2 pad=1",
    "c=16 k=16 in=17x19 filter=3x3 dilation=2x3 pad=2x3",
    "c=4 k=18 in=6x9x10 filter=3x3x3 pad=1",
}

---@type Variant[]
return {
    {
        name = "winograd",
        summary = "fewer multiplications by transforming tiles; also with strides, dilation and long filters",
        ops = { "conv_fwd", "conv_bwd_data" },
        targets = { "c" },
        source = "ops/conv/cpu/winograd/convolve.c",
        entry = "conv_winograd",
        knobs = { "z", "y", "x", "tiles", "parts", "bundle", "fresh" },
        edges = edges,
    },
    {
        name = "winograd",
        summary = "fewer multiplications by transforming tiles of x and dy",
        ops = { "conv_bwd_weight" },
        targets = { "c" },
        types = floats,
        source = "ops/conv/cpu/winograd/weights.c",
        entry = "conv_winograd_weights",
        knobs = { "z", "y", "x", "tiles", "c", "k", "splits" },
        edges = edges,
    },
}
