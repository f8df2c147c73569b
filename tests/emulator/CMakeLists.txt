# The wave emulator, as doubles of the vendors' libraries in folders that `run` puts on the path.
find_program(KERNMILL_CLANG NAMES clang-22 clang-21 clang-20 clang-19)
if(NOT KERNMILL_CLANG OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  message(STATUS "kernmill: no wave emulator, which needs Linux and clang 19 or later")
  return()
endif()

add_library(kernmill_emulator_core SHARED
  amd.c chip.c compile.c cuda.c driver.c global.c hip.c matrix.c module.c numbers.c ptx.c ptx_wave.c
  scheduler.c shared.c stream.c translate.c)
target_compile_definitions(kernmill_emulator_core PRIVATE _GNU_SOURCE
  EMULATOR_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}" EMULATOR_CLANG="${KERNMILL_CLANG}"
  EMULATOR_LIBRARY="$<TARGET_FILE:kernmill_emulator_core>")
# Sanitizers cannot follow its changes of stack.
target_compile_options(kernmill_emulator_core PRIVATE -O3 -fno-sanitize=all -Wno-unused-parameter)
target_link_options(kernmill_emulator_core PRIVATE -Wl,-Bsymbolic-functions)
target_link_libraries(kernmill_emulator_core PRIVATE m pthread ${CMAKE_DL_LIBS})
set_target_properties(kernmill_emulator_core PROPERTIES C_VISIBILITY_PRESET hidden)

add_library(kernmill_emulator MODULE rocm6.c)
target_link_libraries(kernmill_emulator PRIVATE kernmill_emulator_core)

function(stand_in folder target)
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  foreach(name ${ARGN})
    add_custom_command(TARGET kernmill_emulator POST_BUILD COMMAND "${CMAKE_COMMAND}" -E
      create_symlink "$<TARGET_FILE:${target}>" "${CMAKE_CURRENT_BINARY_DIR}/${folder}/${name}")
  endforeach()
endfunction()

stand_in(cuda kernmill_emulator_core libcuda.so.1 libnvrtc.so.13)
stand_in(rocm5 kernmill_emulator_core libamdhip64.so.5)
stand_in(rocm6 kernmill_emulator libamdhip64.so.6 libhiprtc.so.6)
stand_in(rocm7 kernmill_emulator libamdhip64.so.7 libhiprtc.so.7)

add_compile_options(-Wno-unused-parameter)
kernmill_cmocka_test(emulator_faults SOURCES faults_test.c LIBRARIES kernmill_emulator_core)
kernmill_cmocka_test(emulator_math SOURCES math_test.c LIBRARIES kernmill_emulator_core m)

kernmill_add_kernels(emulator_probe_kernels KERNELS divide gemm/NT/FP16,BF16/hip/general
  TEMPLATES templates CLI emulator_probes)
kernmill_shell_tests(emulated.sh)
