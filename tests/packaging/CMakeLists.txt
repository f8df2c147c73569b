if(TARGET kernmill-gen)
  foreach(script packaging.sh manual.sh)
    kernmill_shell_tests(${script} "CMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER}")
  endforeach()
  # The longest start first, or one would run on alone at the end.
  set_tests_properties(packaging.consumer_of_the_debian_package packaging.cross_build_for_aarch64 PROPERTIES COST 100)
endif()
