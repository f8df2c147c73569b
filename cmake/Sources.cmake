# The sources of the runtime and the generator, for this build and for the host generator's.
get_filename_component(kernmill_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS "${kernmill_root}/runtime/*.c")
file(GLOB_RECURSE runtime_names RELATIVE "${kernmill_root}" "${kernmill_root}/runtime/*.c")
file(GLOB generator_sources CONFIGURE_DEPENDS "${kernmill_root}/gen/*.c")

# Header-only dependencies suit any target. They are linked into a folder of their own, which keeps
# the host's other headers out of a cross build.
set(borrowed_headers "${PROJECT_BINARY_DIR}/borrowed")
file(MAKE_DIRECTORY "${borrowed_headers}")
function(kernmill_borrow variable header entry)
  find_path(${variable} ${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH ${ARGN})
  if(${variable})
    file(CREATE_LINK "${${variable}}/${entry}" "${borrowed_headers}/${entry}" SYMBOLIC)
  endif()
endfunction()
kernmill_borrow(KERNMILL_XXHASH_INCLUDE_DIR xxhash.h xxhash.h REQUIRED)

function(kernmill_add_generator runtime)
  find_package(Lua 5.4 EXACT REQUIRED)
  add_executable(kernmill-gen ${generator_sources})
  target_include_directories(kernmill-gen PRIVATE "${kernmill_root}/runtime")
  target_include_directories(kernmill-gen SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
  target_link_libraries(kernmill-gen PRIVATE ${runtime} ${LUA_LIBRARIES})
endfunction()
