include(../network/network.cmake)
if(NOT TARGET network)
  return()
endif()

kernmill_add_kernels(classify_kernels MANIFEST kernels.lua TEMPLATES ../pooling/templates)
add_executable(classify classify.c resnet.c)
target_link_libraries(classify PRIVATE classify_kernels network)
