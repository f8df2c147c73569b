-- Whether CPU kernels give up a little speed for size. Only convolution has enough of them to matter.
return not catalog.parameters.fastest and catalog.has("conv_*/*/*/c")
