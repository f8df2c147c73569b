kernmill_cmocka_test(names_test SOURCES names_test.c LIBRARIES kernmill_catalog)
kernmill_shell_tests(generator.sh "CC=${CMAKE_C_COMPILER}" "CFLAGS=${CMAKE_C_FLAGS}")
