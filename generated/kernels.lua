-- The manifest of this folder: a small catalog to read. `./dev generate` writes the rest.
return {
    kernels = { "conv_fwd/GNHWC,NHWGC,NGCHW/FP32/*/direct,general" },
    parameters = { isas = { "avx2" } },
}
