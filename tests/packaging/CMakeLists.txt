if(TARGET kernmill-gen)
  kernmill_shell_tests(packaging.sh "CMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}")
endif()
