kernmill_add_kernels(pinned_kernels MANIFEST kernels.lua TEMPLATES templates CLI pinned_kernmill)

# Checks a problem as it is, through the general epilogue, and at each instruction set's own tile.
function(check_pin name query problem)
  set(bias bias)
  if(query MATCHES "^reduce")
    set(bias add@scalar)
  endif()
  foreach(form plain fused unfused portable)
    set(options --isolate)
    if(form STREQUAL "fused")
      set(options --with post=${bias},relu --data nonfinite)
    elseif(form STREQUAL "unfused")
      set(options --with "post=add,silu out=BF16" --misalign)
    endif()
    kernmill_test(pins.${name}.${form} COMMAND pinned_kernmill check ${query} ${problem} ${options})
  endforeach()
  set_tests_properties(pins.${name}.portable PROPERTIES ENVIRONMENT KERNMILL_ISA=portable)
endfunction()

check_pin(whole conv_*/NHWGC "n=3 g=2 c=5 k=19 in=6x17 filter=3x2 pad=1")
check_pin(wide conv_fwd/NHWGC,NGCHW "c=3 k=8 in=5x55 filter=3 stride=2x1 pad=1")
check_pin(tiny conv_fwd/NHWGC,NGCHW "c=3 k=8 in=1x1 filter=3 stride=2x1 pad=1")
check_pin(depthwise conv_*/NDHWGC "n=2 g=20 c=1 k=1 in=3x4x9 filter=2 dilation=2 pad=1")
check_pin(spread conv_bwd_data/NHWGC "c=8 k=3 in=7x53 filter=3x4 stride=2x3 pad=1")
check_pin(open conv_bwd_data/GNWC "g=3 c=37 k=4 in=45 filter=4 stride=2 pad=5:-1")
check_pin(batch gemm/NN "batch=3 m=7 n=21 k=9 beta=0.5")
check_pin(planes gemm/TT "m=15 n=70 k=33 plane=5:2")
check_pin(rows reduce/*/FP32,I8 "shape=5x3x1x7x10 axes=0,3,4 fn=max")
check_pin(columns reduce/*/FP32,BF16 "shape=5x6x4x3x21 axes=1,3 fn=norm_lp_max p=2.5")
check_pin(merged reduce/*/FP32,BF16 "shape=5x1x4x3x21 axes=1,3 fn=norm_lp_max p=2.5")
check_pin(own_op shift/*/*/c "size=20x19 by=2:1 gain=0.3")
kernmill_test(pins.zero_points COMMAND pinned_kernmill check conv_*/NHWGC/I8,U8
  "g=2 c=5 k=19 in=6x17 filter=3x2 pad=1 zero=100 out=I32")
kernmill_test(pins.exact_sums COMMAND pinned_kernmill check reduce/*/I8
  "shape=2x3x1x7x10 axes=0,3,4 fn=mean zero=9 out=I32")

kernmill_test(simple.c COMMAND pinned_kernmill check shift/*/*/c --edges --views --isolate --with post=bias,add)
kernmill_test(simple.opencl COMMAND "${PROJECT_SOURCE_DIR}/tests/conformance/sweep.sh" $<TARGET_FILE:pinned_kernmill>
  shift/*/*/opencl --edges --rotate --views --with post=bias,add)
foreach(arch sm_80 gfx942)
  kernmill_test(simple.${arch} COMMAND "${CMAKE_COMMAND}" -E env "BUILD=${PROJECT_BINARY_DIR}"
    "${PROJECT_SOURCE_DIR}/tests/emulator/run" ${arch} $<TARGET_FILE:pinned_kernmill>
    check shift/*/*/hip --edges --rotate --jobs 1 --with post=bias)
endforeach()

kernmill_test(pins.others_are_refused
  COMMAND pinned_kernmill explain conv_fwd/NHWGC/FP32 "c=3 k=9 in=5x5 filter=3 stride=2x1 pad=1")
set_tests_properties(pins.others_are_refused PROPERTIES PASS_REGULAR_EXPRESSION "no pin matches")
