# Adds the examples, the benchmarks and every folder of tests/ that has a CMakeLists.txt.
enable_testing()
set(KERNMILL_TEST_FOLDERS ".*" CACHE STRING "A regular expression for the folders to add")
find_library(CMOCKA_LIBRARY cmocka)

# kernmill_test(NAME COMMAND program args... [any other add_test arguments])
# A test with a binary cache inside the build folder. Exit status 77 marks it as skipped.
function(kernmill_test name)
  add_test(NAME ${name} ${ARGN})
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  get_filename_component(label "${folder}" NAME)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS "${label}"
    ENVIRONMENT_MODIFICATION "KERNMILL_CACHE=set:${PROJECT_BINARY_DIR}/kernel-cache")
endfunction()

# kernmill_cmocka_test(NAME SOURCES file... [LIBRARIES target...] [ARGS word...])
# The program NAME and its test. Its sources see SOURCE_FOLDER and BINARY_FOLDER as strings.
function(kernmill_cmocka_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ARGS")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} kernmill::kernmill "${CMOCKA_LIBRARY}")
  target_compile_definitions(${name} PRIVATE
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BINARY_FOLDER="${PROJECT_BINARY_DIR}")
  kernmill_test(${name} COMMAND ${name} ${arg_ARGS})
endfunction()

# kernmill_shell_tests(FILE [NAME=VALUE]...)
# A test for each function test_* of a script that sources tests/shell.sh, with those variables set.
function(kernmill_shell_tests script)
  get_filename_component(group "${script}" NAME_WE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${script}")
  file(STRINGS "${script}" cases REGEX "^test_[a-z0-9_]+\\(\\)")
  list(TRANSFORM cases REPLACE "^test_([a-z0-9_]+).*" "\\1")
  foreach(case ${cases})
    kernmill_test(${group}.${case} COMMAND "${CMAKE_COMMAND}" -E env "BINARY_FOLDER=${PROJECT_BINARY_DIR}" ${ARGN}
      bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}" test_${case})
  endforeach()
endfunction()

set(patterns bench/CMakeLists.txt examples/*/CMakeLists.txt python/CMakeLists.txt)
if(CMOCKA_LIBRARY)
  list(APPEND patterns tests/CMakeLists.txt tests/*/CMakeLists.txt)
else()
  message(STATUS "kernmill: no tests, for want of cmocka")
endif()
file(GLOB lists CONFIGURE_DEPENDS ${patterns})
# It stands for a user's own project, and tests/packaging builds it as one.
list(FILTER lists EXCLUDE REGEX "/examples/consumer/CMakeLists.txt$")
foreach(list ${lists})
  get_filename_component(folder "${list}" DIRECTORY)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
  if(folder MATCHES "${KERNMILL_TEST_FOLDERS}")
    add_subdirectory("${folder}")
  endif()
endforeach()
