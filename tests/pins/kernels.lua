-- Only the pinned kernels, so that nothing else can take their problems.
return {
    pins = {
        { query = "conv_fwd,conv_bwd_data/NHWGC/FP32/c/pinned", problem = "n=* g=2 c=5 k=19 in=6x17 filter=3x2 pad=1" },
        { query = "conv_fwd/NHWGC,NGCHW/FP32/c/pinned", problem = "c=3 k=8 in=*x* filter=3 stride=2x1 pad=1" },
        { query = "conv_fwd/NDHWGC/FP32/c/pinned", problem = "g=20 c=1 k=1 in=3x4x9 filter=2 dilation=2 pad=1" },
        { query = "conv_bwd_data/GNWC/FP32/c/pinned", problem = "g=* c=* k=4 in=* filter=* pad=*" },
    },
}
