add_library(runtime_test_support STATIC support.c toy.c)
target_link_libraries(runtime_test_support PUBLIC kernmill::kernmill)
target_include_directories(runtime_test_support PUBLIC "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(runtime_test_support PRIVATE BINARY_FOLDER="${PROJECT_BINARY_DIR}")

foreach(topic types query problem plan tuning cache gpu memory)
  kernmill_cmocka_test(runtime_${topic} SOURCES ${topic}_test.c LIBRARIES runtime_test_support)
endforeach()
target_link_options(runtime_memory PRIVATE
  "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free")
