# Holds every op, layout, type and variant to the contract in docs/numerics.md.
option(KERNMILL_GPU_TESTS "Run every sweep on hip and opencl too, which needs a GPU" OFF)
option(KERNMILL_HUGE_TESTS "Test tensors past 2^31 elements, which needs about 40 GB" OFF)
set(KERNMILL_SUITES "${PROJECT_SOURCE_DIR}/../shared/suites" CACHE PATH
  "A folder with onednn-conv.txt and benchdnn/; the tests that read it skip without it")

string(COMPARE EQUAL "${KERNMILL_KERNELS}" "" full_catalog)
set(program $<TARGET_FILE:kernmill>)

add_library(conformance_harness STATIC harness.c)
target_link_libraries(conformance_harness PUBLIC kernmill::cli kernmill_catalog "${CMOCKA_LIBRARY}")
target_compile_definitions(conformance_harness PRIVATE FULL_CATALOG=${full_catalog})

add_executable(random_problems random_problems.c)
target_link_libraries(random_problems PRIVATE kernmill::cli)

# examples(NAME SOURCE TARGET...): the program test_NAME, and a test of it on each target.
function(examples name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE conformance_harness)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
  foreach(target ${ARGN})
    kernmill_test(${name}.${target} COMMAND test_${name} ${target})
  endforeach()
endfunction()

foreach(topic reported stores sums adjoint)
  examples(${topic} test_${topic}.c c hip opencl)
endforeach()
examples(offsets test_offsets.c c)
# Linked like this, a program takes subnormal floats for zero, as many users' programs do.
examples(flushed_stores test_stores.c c)
target_link_options(test_flushed_stores PRIVATE -ffast-math)

# sweep(NAME QUERY PROBLEMS [OPTION]... [ENV NAME=VALUE...]); see sweep.sh.
function(sweep name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ENV")
  kernmill_test(${name} COMMAND "${CMAKE_COMMAND}" -E env ${arg_ENV} FULL_CATALOG=${full_catalog}
    RANDOM_PROBLEMS=$<TARGET_FILE:random_problems>
    "${CMAKE_CURRENT_SOURCE_DIR}/sweep.sh" ${program} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# Sweeps for a device that compiles fast, or not at all.
function(thorough_sweeps target)
  set(all "*/*/*/${target}")
  sweep(edges.${target} ${all} --edges --rotate --isolate)
  sweep(edges.settings.${target} ${all} --edges --rotate --settings 8 --isolate --seed 2)
  sweep(edges.views.${target} ${all} --edges --rotate --views --with post=add,relu --seed 3)
  sweep(edges.misaligned.${target} ${all} --edges --rotate --misalign --seed 4)
  sweep(edges.nonfinite.${target} ${all} --edges --rotate --data nonfinite --seed 5)
  sweep(edges.integers.${target} ${all} --edges --rotate --data integers --seed 6)
  foreach(op conv_* gemm reduce)
    string(REPLACE "_*" "" name ${op})
    set(query "${op}/*/*/${target}")
    sweep(random.${name}.${target} ${query} random:600:1 --rotate --isolate)
    sweep(random.views.${name}.${target} ${query} random:200:2 --rotate --views --misalign)
    sweep(random.nonfinite.${name}.${target} ${query} random:200:3 --rotate --data nonfinite)
  endforeach()
  foreach(op conv_fwd conv_bwd_data conv_bwd_weight)
    sweep(onednn.${op}.${target} "${op}/*/*/${target}" "${KERNMILL_SUITES}/onednn-conv.txt" --rotate)
  endforeach()
endfunction()

thorough_sweeps(c)
sweep(edges.activation.c "conv_fwd/*/FP32/c" --edges --rotate --isolate --with post=bias,silu,lrelu:0.1)
sweep(edges.clamped.c "conv_fwd/*/FP32/c" --edges --with post=bias,clamp:-1:3)
sweep(edges.cheap_activation.c "conv_fwd,gemm/*/*/c" --edges --rotate --data nonfinite --with post=bias,hardswish,scale:2)
sweep(edges.residual.c "conv_fwd,gemm/*/FP32,FP16,BF16/c" --edges --isolate --with post=bias,add,lrelu:-0.5,relu)
sweep(edges.rescaling.c "conv_fwd,gemm/*/I8,U8/c" --edges --rotate --isolate --with post=bias,mul@channel,add,relu,scale:0.5)
sweep(edges.byte_residual.c "conv_fwd,gemm/*/I8,U8/c/direct,pointwise,blocked" --edges --rotate --with post=bias,scale:0.01,add,relu)
sweep(edges.negative_factor.c "conv_fwd/NHWGC/BF16,I8,U8/c/column,dot" --edges --with post=bias,relu,scale:-0.01)
if(KERNMILL_GPU_TESTS)
  thorough_sweeps(hip)
  thorough_sweeps(opencl)
endif()

# Work is split by the thread count, whatever the machine has.
foreach(threads 1 7)
  sweep(edges.threads_${threads}.c "*/*/*/c" --edges --rotate --threads ${threads} --seed 7
    ENV OMP_WAIT_POLICY=passive)
endforeach()

sweep(edges.capped_and_unpacked.c "*/*/*/c" --edges --rotate --workspace 200000 --unpacked --seed 8)

# A product of integers that outgrows a float, and post steps that would make NaN of an infinity.
sweep(huge_product.c "reduce/*/U8/c" "shape=33 axes=0 fn=mul post=hardswish,linear:1:3 zero=128 out=I32")

sweep(huge_product_times_zero.c "reduce/*/U8/c" "shape=3108x22 axes=0,1 fn=mul post=mul zero=3 out_zero=100")

# Groups that are all one image, and outputs that are exactly zero since they read only padding.
sweep(broadcast_groups.c conv_bwd_data/NGCDHW_GKZYXC_NGKDHW/FP16/c
  "n=4 g=4 c=8 k=1 in=3x4x5 filter=3 pad=4x2x0:-1x0x2 out=FP32 dy.strides=0x0x80x20x5x1" --settings 8)
sweep(only_padding.c conv_fwd/NGCHW/BF16,FP32/c "n=2 g=32 c=1 k=1 in=33x1 filter=2 pad=0x3:2x-1")
# The same of taps. A norm would hide the errors that transforms left in them.
if(full_catalog)
  kernmill_test(taps_of_padding.c COMMAND ${program} explain conv_bwd_weight/NHWGC/BF16/c
    "g=3 c=2 k=2 in=1x5 filter=7 dilation=2 pad=6")
  set_tests_properties(taps_of_padding.c PROPERTIES
    PASS_REGULAR_EXPRESSION "winograd: (some outputs read nothing but padding|the device lacks)")
endif()

# Index arithmetic that NVIDIA's compilers get wrong unless they are kept from it.
sweep(miscompiled_column.hip conv_fwd/NGCHW/I8/hip/halo "n=17 g=64 c=1 k=4 in=56x35 filter=2 stride=2")
sweep(miscompiled_step.hip conv_bwd_data/NGCW/FP32/hip/halo "n=16 g=16 c=48 k=48 in=499 filter=128 pad=64")

# Sums that outgrow the caches, and so are stored past them.
sweep(streamed_sums.c reduce/ROW/FP32/c "shape=1700003x3 axes=1" --data nonfinite)

# The levels below the machine's own.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(levels portable avx2 avx512)
else()
  set(levels portable)
endif()
foreach(level ${levels})
  sweep(edges.${level} "*/*/*/c" --edges --rotate --isolate ENV KERNMILL_ISA=${level})
  foreach(op conv_* gemm reduce)
    string(REPLACE "_*" "" name ${op})
    sweep(random.${name}.${level} "${op}/*/*/c" random:150:4 --rotate ENV KERNMILL_ISA=${level})
  endforeach()
  foreach(topic stores flushed_stores)
    kernmill_test(${topic}.${level} COMMAND "${CMAKE_COMMAND}" -E env KERNMILL_ISA=${level}
      $<TARGET_FILE:test_${topic}> c)
  endforeach()
endforeach()

# Mixed groups that make a panel wider than any register tile.
sweep(wide_mix.portable conv_fwd/NHWGC/FP32/c/winograd "g=16 c=4 k=4 in=16x16 filter=3" --threads 1
  ENV KERNMILL_ISA=portable)

# Samples for OpenCL on a CPU, where each kernel takes about a second to compile.
sweep(sample.edges.opencl "*/*/*/opencl" --edges --rotate --sample 1)
sweep(sample.onednn.opencl "conv_*/*/*/opencl" "${KERNMILL_SUITES}/onednn-conv.txt" --rotate --sample 4)
# Several threads total each element's splits, in a kernel that takes its sizes at run time.
sweep(many_splits.opencl gemm/NT/FP32/opencl/general "m=8 n=8 k=20000" --settings 2)
sweep(in_place.conv.opencl "conv_*/*/*/opencl" "n=2 g=2 c=8 k=8 in=6x7 filter=3 post=add" --rotate --views --misalign)
sweep(in_place.reduce.opencl "reduce/*/*/opencl" "shape=5x70x8 axes=1 post=add" --rotate --misalign)
sweep(in_place.gemm.opencl "gemm/*/*/opencl" "m=9 n=20 k=17 beta=1" --rotate --misalign)
# PoCL as a device of small work groups. Long sums are split, and some variants must stand aside.
sweep(small_groups.gemm.opencl gemm/NT/FP32/opencl "m=8 n=8 k=20000" ENV POCL_MAX_WORK_GROUP_SIZE=64)
sweep(small_groups.conv.opencl conv_bwd_weight/NHWGC/FP32/opencl "n=8 g=8 c=1 k=1 in=40x40 filter=3"
  ENV POCL_MAX_WORK_GROUP_SIZE=128)
find_program(OCLGRIND oclgrind)
if(OCLGRIND)
  sweep(oclgrind.opencl "*/*/*/opencl" --edges --rotate --sample 1 --isolate --jobs 1 --seed 2
    ENV OCLGRIND=${OCLGRIND})
endif()

if(KERNMILL_HUGE_TESTS)
  file(STRINGS huge.txt rows REGEX "^[a-z]")
  foreach(row ${rows})
    string(REGEX MATCH "^([^ ]+) +([^ ]+) +(.*)" row "${row}")
    foreach(target c hip opencl)
      sweep(huge.${CMAKE_MATCH_2}.${target} "${CMAKE_MATCH_1}/${target}" "${CMAKE_MATCH_3}")
      set_tests_properties(huge.${CMAKE_MATCH_2}.${target} PROPERTIES RUN_SERIAL ON)
    endforeach()
  endforeach()
endif()

kernmill_add_kernels(faulty_catalog KERNELS copy TEMPLATES faulty CLI faulty_kernmill)
find_package(Python3 COMPONENTS Interpreter)
foreach(topic cli import checker numpy)
  kernmill_test(${topic} COMMAND "${CMAKE_COMMAND}" -E env KERNMILL=${program}
    FAULTY_KERNMILL=$<TARGET_FILE:faulty_kernmill> FULL_CATALOG=${full_catalog}
    "KERNMILL_SUITES=${KERNMILL_SUITES}" "${Python3_EXECUTABLE}" -B -m pytest -q -rs
    -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
endforeach()
