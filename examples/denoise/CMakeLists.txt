include(../network/network.cmake)
if(NOT TARGET network)
  return()
endif()

kernmill_add_kernels(denoise_kernels
  KERNELS "conv_fwd,pool,upsample/NHWC/FP32/c" "conv_fwd,pool,upsample/NHWC/FP32,FP16/hip,opencl"
  TEMPLATES templates ../pooling/templates CLI denoise_kernmill)
add_executable(denoise denoise.c)
target_link_libraries(denoise PRIVATE denoise_kernels network)
