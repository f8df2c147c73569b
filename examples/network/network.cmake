# The library `network`, which exists only where stb is installed.
include_guard(GLOBAL)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
find_library(STB_LIBRARY stb)
if(NOT STB_INCLUDE_DIR OR NOT STB_LIBRARY)
  message(STATUS "kernmill: no denoise or classify example, for want of stb (libstb-dev)")
  return()
endif()

find_package(Threads REQUIRED)
add_library(network STATIC "${CMAKE_CURRENT_LIST_DIR}/network.c")
target_include_directories(network PUBLIC "${CMAKE_CURRENT_LIST_DIR}")
target_include_directories(network SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(network PUBLIC kernmill::kernmill PRIVATE Threads::Threads "${STB_LIBRARY}")
