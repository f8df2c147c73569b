add_library(runtime_test_support STATIC support.c toy.c)
target_link_libraries(runtime_test_support PUBLIC kernmill::kernmill)
target_include_directories(runtime_test_support PUBLIC "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(runtime_test_support PRIVATE BINARY_FOLDER="${PROJECT_BINARY_DIR}")

foreach(topic types query problem plan tuning cache gpu memory)
  kernmill_cmocka_test(runtime_${topic} SOURCES ${topic}_test.c LIBRARIES runtime_test_support)
endforeach()
target_link_options(runtime_memory PRIVATE
  "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free")

# The program that docs/c-api.md shows, over the shared catalog.
if(NOT KERNMILL_KERNELS)
  set(page "${PROJECT_SOURCE_DIR}/docs/c-api.md")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  file(READ "${page}" manual)
  string(REGEX MATCH "```c\n([^`]*)```" block "${manual}")
  string(REPLACE my_kernels kernmill_catalog program "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT manual.c CONTENT "@program@" @ONLY)
  add_executable(runtime_manual "${CMAKE_CURRENT_BINARY_DIR}/manual.c")
  target_link_libraries(runtime_manual PRIVATE kernmill_catalog)
  kernmill_test(runtime_manual COMMAND runtime_manual)
  set_tests_properties(runtime_manual PROPERTIES PASS_REGULAR_EXPRESSION "^10\n$")
endif()
