cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(KERNMILL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kernmill GIT_REPOSITORY "${KERNMILL_GIT_URL}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(kernmill)
else()
  find_package(kernmill REQUIRED)
endif()

kernmill_add_kernels(my_kernels KERNELS "conv_fwd/NHWGC/FP32/c")
add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE my_kernels)
