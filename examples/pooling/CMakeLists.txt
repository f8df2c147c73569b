# An op of one's own, with the kernmill program built over it:
#   pool_kernmill check 'pool/NHWC/FP32/c' c=64 in=112x112 window=3 pad=1
cmake_minimum_required(VERSION 3.22)
project(pooling C)
if(NOT TARGET kernmill::kernmill)
  find_package(kernmill REQUIRED)
endif()

kernmill_add_kernels(pool_kernels KERNELS pool TEMPLATES templates CLI pool_kernmill)
