-- Whether CPU kernels give up a little speed for size. Only convolution has enough of them to matter.
return not catalog.parameters.fast_fallback and catalog.has("conv_*/*/*/c")
