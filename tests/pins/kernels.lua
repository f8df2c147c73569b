-- Only the pinned kernels, so that nothing else can take their problems.
return {
    kernels = { "shift" },
    pins = {
        { query = "conv_*/NHWGC/*/c/pinned", problem = "n=* g=2 c=5 k=19 in=6x17 filter=3x2 pad=1" },
        { query = "conv_fwd/NHWGC,NGCHW/*/c/pinned", problem = "c=3 k=8 in=*x* filter=3 stride=2x1 pad=1" },
        { query = "conv_*/NDHWGC/*/c/pinned", problem = "n=2 g=20 c=1 k=1 in=3x4x9 filter=2 dilation=2 pad=1" },
        { query = "conv_bwd_data/NHWGC/*/c/pinned", problem = "c=8 k=3 in=*x* filter=3x4 stride=2x3 pad=1" },
        { query = "conv_bwd_data/GNWC/*/c/pinned", problem = "g=* c=* k=4 in=* filter=* stride=* pad=*" },
        { query = "gemm/NN/*/c/pinned", problem = "batch=* m=7 n=21 k=9 beta=*" },
        { query = "gemm/TT/*/c/pinned", problem = "m=* n=70 k=33 plane=5:2" },
        { query = "reduce/*/FP32,I8/c/pinned", problem = "shape=*x3x1x7x10 axes=0,3,4 fn=* p=*" },
        { query = "reduce/*/FP32,BF16/c/pinned", problem = "shape=5x*x4x3x21 axes=1,3 fn=norm_lp_max p=2.5" },
        { query = "shift/*/*/c", problem = "size=*x19 by=2:* gain=0.3" },
    },
}
