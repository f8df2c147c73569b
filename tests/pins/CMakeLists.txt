kernmill_add_kernels(pinned_kernels MANIFEST kernels.lua CLI pinned_kernmill)

# Checks a problem as it is, through the general epilogue, and at each instruction set's own tile.
function(check_pin name query problem)
  foreach(form plain fused unfused portable)
    set(options --isolate)
    if(form STREQUAL "fused")
      set(options --with post=bias,relu --data nonfinite)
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
check_pin(depthwise conv_fwd/NDHWGC "g=20 c=1 k=1 in=3x4x9 filter=2 dilation=2 pad=1")
check_pin(open conv_bwd_data/GNWC "g=3 c=37 k=4 in=45 filter=4 pad=5:-1")

kernmill_test(pins.others_are_refused
  COMMAND pinned_kernmill explain conv_fwd/NHWGC "c=3 k=9 in=5x5 filter=3 stride=2x1 pad=1")
set_tests_properties(pins.others_are_refused PROPERTIES PASS_REGULAR_EXPRESSION "no pin matches")
