# kernmill-gen. Catalogs are generated while CMake configures, as only then can their files become
# sources. So unless KERNMILL_GENERATOR names a generator, one is built here first, for the host.
set(KERNMILL_GENERATOR "" CACHE FILEPATH "A kernmill-gen that runs on this machine; empty to build one")

# The generator finds these beside its own folder, as it does once installed.
set(data "${PROJECT_BINARY_DIR}/share/kernmill")
file(MAKE_DIRECTORY "${data}/borrowed")
file(CREATE_LINK "${KERNMILL_XXHASH_INCLUDE_DIR}/xxhash.h" "${data}/borrowed/xxhash.h" SYMBOLIC)
foreach(folder gen runtime templates)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${data}/${folder}" SYMBOLIC)
endforeach()

function(kernmill_run_or_stop)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    message(NOTICE "${log}")
    message(FATAL_ERROR "Could not build kernmill-gen, which needs Lua 5.4 (liblua5.4-dev).")
  endif()
endfunction()

function(kernmill_build_host_generator folder)
  set(environment --unset=CFLAGS --unset=LDFLAGS --unset=MAKEFLAGS)
  set(settings "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" -DCMAKE_BUILD_TYPE=
    "-DKERNMILL_XXHASH_INCLUDE_DIR=${KERNMILL_XXHASH_INCLUDE_DIR}")
  if(CMAKE_CROSSCOMPILING)
    list(APPEND environment --unset=CC --unset=CMAKE_TOOLCHAIN_FILE)
  else()
    foreach(name CMAKE_C_COMPILER CMAKE_C_COMPILER_LAUNCHER CMAKE_PREFIX_PATH)
      string(REPLACE ";" "\\\\;" value "${${name}}")
      list(APPEND settings "-D${name}=${value}")
    endforeach()
  endif()
  if(NOT EXISTS "${folder}/kernmill-gen")
    message(STATUS "Building kernmill-gen for this machine")
    kernmill_run_or_stop("${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_COMMAND}"
      -S "${PROJECT_SOURCE_DIR}/cmake/host-generator" -B "${folder}" -G "${CMAKE_GENERATOR}" ${settings})
  endif()
  kernmill_run_or_stop("${CMAKE_COMMAND}" -E env ${environment} "${CMAKE_COMMAND}" --build "${folder}")
endfunction()

set(generator "${KERNMILL_GENERATOR}")
if(NOT generator)
  kernmill_build_host_generator("${PROJECT_BINARY_DIR}/host")
  set(generator "${PROJECT_BINARY_DIR}/host/kernmill-gen")
  file(GLOB_RECURSE headers gen/*.h runtime/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${generator_sources} ${runtime_sources} ${headers})
endif()
set_property(GLOBAL PROPERTY KERNMILL_GENERATOR "${generator}")
set_property(GLOBAL PROPERTY KERNMILL_DATA_FOLDER "${PROJECT_SOURCE_DIR}")
set_property(GLOBAL PROPERTY KERNMILL_RUNTIME_SOURCES ${runtime_names})
set_property(GLOBAL PROPERTY KERNMILL_BORROWED_FOLDER "${data}/borrowed")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING)
  kernmill_add_generator(kernmill::kernmill)
endif()
