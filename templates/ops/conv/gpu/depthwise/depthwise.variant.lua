-- Register-blocked convolution of one or a few channels a group, on the GPU.

---@type Variant
return {
    name = "depthwise",
    summary = "a thread keeps a tile of outputs in registers and uses each input for every tap",
    ops = { "conv_fwd", "conv_bwd_data", "conv_bwd_weight" },
    targets = { "hip", "opencl" },
    source = "ops/conv/gpu/depthwise/offer.c",
    entry = "gpu_depthwise",
    -- In the order of the KNOB_ constants in tiling.h.
    knobs = { "lanes", "d", "h", "w", "rolled", "spread", "across", "spots", "staged", "splits", "resident", "matrix" },
    edges = {
        "n=3 g=40 c=1 k=1 in=77 filter=4 pad=3:0",
        "n=2 g=6 c=1 k=1 in=96 filter=6 stride=3 pad=2",
        "n=2 g=4 c=1 k=1 in=128 filter=43 pad=21",
        "n=2 g=5 c=1 k=1 in=90 filter=3 dilation=16 pad=16",
        "n=3 g=24 c=1 k=1 in=7x7 filter=3 pad=1",
        "n=2 g=35 c=1 k=1 in=14x14 filter=5 stride=2 pad=2",
        "n=24 g=16 c=1 k=1 in=14x14 filter=7 pad=3",
        "n=8 g=48 c=1 k=1 in=32x32 filter=5 pad=2",
        "n=1 g=3 c=1 k=1 in=83x75 filter=3 pad=1",
        "n=2 g=8 c=1 k=1 in=19x32 filter=3 stride=2 pad=0:1",
        "n=2 g=6 c=1 k=1 in=17x13 filter=3x2 stride=2x3 dilation=3x2 pad=4x1:0x-1",
        "n=2 g=3 c=1 k=4 in=9x16 filter=3 dilation=2 pad=2",
        "n=3 g=11 c=1 k=3 in=7x9 filter=3 pad=1",
        "n=1 g=4 c=1 k=1 in=20x24 filter=15 pad=7",
        "n=2 g=6 c=1 k=1 in=5x6x8 filter=3 pad=1",
        "n=1 g=4 c=1 k=1 in=7x9x6 filter=5 stride=2 pad=2",
    },
}
