# kernmill-gen alone, for the machine that runs the build. See ../Generator.cmake.
cmake_minimum_required(VERSION 3.22)
project(kernmill-host-generator C)
include(../Sources.cmake)

find_package(Threads REQUIRED)
add_library(runtime STATIC ${runtime_sources})
target_include_directories(runtime PUBLIC "${kernmill_root}/runtime/include" "${borrowed_headers}")
target_link_libraries(runtime PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})
kernmill_add_generator(runtime)
set_target_properties(kernmill-gen PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
