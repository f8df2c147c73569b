#!/usr/bin/env bash
# Every variant's source, through the real compilers.
# shellcheck source=tests/chips/support.sh
source "$(dirname "$0")/support.sh"

types=(FP16 U8 BF16 FP8 FP32 FP8_FNUZ I8)
turn=0

# each_variant COMMAND ARCH [ARGUMENT]...: runs the command with `query`, `problem` and kernel.hip set
# for each op and variant that takes the chip. Types take turns, from one call to the next too.
each_variant() {
    need_catalog
    local op variant compiled=0
    while IFS=/ read -r op variant; do
        case $op/$variant in
        */depthwise) set_problem "$op/NHWGC" "g=32 c=1 k=1 in=12x12 filter=3 pad=1" ;;
        */scatter) set_problem "$op/NHWGC" "n=8 g=2 c=64 k=64 in=6x6 filter=5" ;;
        conv*) set_problem "$op/NHWGC" "g=2 c=64 k=64 in=12x12 filter=3 pad=1" ;;
        gemm/thin) set_problem gemm/NT "m=2 n=512 k=512" ;;
        gemm/batched) set_problem gemm/NT "batch=500 m=8 n=8 k=16" ;;
        gemm/shallow) set_problem gemm/NT "m=600 n=301 k=20" ;;
        gemm/*) set_problem gemm/NT "m=256 n=256 k=256" ;;
        *) set_problem reduce/ROW "shape=64x512 axes=1 fn=norm_lp_sum p=3" ;;
        esac
        if ! kernmill source "$query" "$problem" --arch "$2" >kernel.hip 2>refusal; then
            expect_text "the device lacks" refusal
            continue
        fi
        "$@"
        compiled=$((compiled + 1))
    done < <(kernmill list '*/*/*/hip' | cut -d/ -f1,5 | sort -u)
    echo "$compiled variants compiled for $2"
}

# Takes the next type that the variant has.
set_problem() {
    for _ in "${types[@]}"; do
        query=$1/${types[turn++ % 7]}/hip/$variant problem="$2 post=add,gelu,tanh"
        kernmill list "$query" &>/dev/null && break
    done
}

by_clang() {
    assemble "$1" kernel.hip "${@:2}" >kernel.s
}

# Only single elements, as of ragged ends and of sums done again, may go by plain addresses.
by_clang_with_buffers() {
    by_clang "$1"
    expect_text buffer_load kernel.s
    expect_text buffer_store kernel.s
    ! grep -E 'global_(load|store)_(dwordx[34]|b96|b128)' kernel.s || fail "$query on $1 passes its buffers by"
}

by_nvcc() {
    nvcc -x cu -cubin -arch="${1/%sm_90/sm_90a}" -w -o kernel.cubin kernel.hip || fail "$query on $1"
}

by_library() {
    prepare_offline "$1" "$query" "$problem"
}

# all_or_one WORD...: all of them with KERNMILL_FULL=1, else one by KERNMILL_SEED.
all_or_one() {
    if [[ ${KERNMILL_FULL:-} ]]; then echo "$@"; else echo "${@:${KERNMILL_SEED:-0} % $# + 1:1}"; fi
}

test_clang_without_headers() {
    for arch in "${amd_chips[@]}"; do each_variant by_clang_with_buffers "$arch"; done
    each_variant by_clang gfx906
}

test_clang_under_hip_headers() {
    local folder folders
    mapfile -t folders < <(hip_include_folders)
    ((${#folders[@]})) || skip "no HIP headers"
    for folder in $(all_or_one "${folders[@]}"); do
        each_variant by_clang gfx90a -w -isystem "$folder" -D__HIP_PLATFORM_AMD__ -D__AMDGCN_WAVEFRONT_SIZE=64 \
            -isystem "$("$clang" -print-resource-dir)/include/cuda_wrappers" \
            -include __clang_hip_runtime_wrapper.h -include hip/hip_runtime.h
    done
}

# The hiprtc of ROCm 6.3 does not know gfx950.
test_hiprtc() {
    for arch in $(all_or_one gfx942 gfx1100 gfx90a gfx1201 gfx1030); do each_variant by_library "$arch"; done
}

test_nvrtc() {
    for arch in $(all_or_one sm_90 sm_80 sm_120 sm_86 sm_89 sm_100); do each_variant by_library "$arch"; done
}

# expect_hopper_choice QUERY PROBLEM KNOBS
expect_hopper_choice() {
    kernmill explain "$1" "$2" --arch sm_90 | grep ^choice >choice
    expect_text "$3" choice
    prepare_offline sm_90 "$1" "$2"
}

test_forms_of_wgmma_for_large_problems() {
    need_catalog
    expect_hopper_choice conv_bwd_weight/NHWGC/FP16/hip "n=16 c=64 k=64 in=60x63 filter=3 pad=1" taps:3
    expect_hopper_choice conv_fwd/NGCHW/FP16/hip "n=9 c=528 k=80 in=33x33 filter=1" holds:2
    expect_hopper_choice conv_bwd_weight/NGCHW/BF16/hip "n=48 c=72 k=656 in=14x14 filter=1" holds:2
    expect_hopper_choice gemm/NT/FP16/hip "m=703 n=3072 k=256" tile_m:144,tile_n:128
}

test_nvcc() {
    [[ ${KERNMILL_FULL:-} ]] || skip "only with KERNMILL_FULL=1"
    need_program nvcc
    for arch in sm_80 sm_90 sm_120; do each_variant by_nvcc $arch; done
}

# expect_instruction ARCH TYPE INSTRUCTION
expect_instruction() {
    kernmill source "gemm/NT/$2/hip/general" m=64 n=64 k=64 --arch "$1" >kernel.hip
    by_clang "$1"
    grep -qE "^\s*$3" kernel.s || fail "no $3 for $2 on $1"
}

test_each_type_gets_the_best_instruction() {
    need_catalog
    local arch row
    while read -r arch row; do
        read -ra row <<<"$row"
        for i in "${!types[@]}"; do expect_instruction "$arch" "${types[i]}" "v_${row[i]}"; done
    done <<'END'
gfx90a  mfma.*x16f16  mfma.*x16i8   mfma.*bf16_1k  mfma.*x16f16  mfma.*x4f32  mfma.*x16f16  mfma.*x16i8
gfx942  mfma.*x16_f16 mfma.*x32_i8  mfma.*x16_bf16 mfma.*x16_f16 mfma.*x4_f32 mfma.*fp8_fp8 mfma.*x32_i8
gfx950  mfma.*x32_f16 mfma.*x64_i8  mfma.*x32_bf16 mfma_f32.*f8f6 mfma.*x4_f32 mfma.*x32_f16 mfma.*x64_i8
gfx1030 dot2.*f16     dot4.*i8      fma            dot2.*f16     fma          dot2.*f16     dot4.*i8
gfx1100 wmma.*_f16    wmma.*iu8     wmma.*bf16     wmma.*_f16    (dual_)?fma  wmma.*_f16    wmma.*iu8
gfx1201 wmma.*_f16    wmma.*iu8     wmma.*bf16     wmma.*fp8_fp8 (dual_)?fma  wmma.*_f16    wmma.*iu8
END
}

test_long_tensors_go_without_buffers() {
    need_catalog
    kernmill source gemm/NT/FP16/hip/general m=32768 n=32768 k=64 --arch gfx942 >kernel.hip
    by_clang gfx942
    expect_text global_load kernel.s
    ! grep -qE 'buffer_(load|store)' kernel.s || fail "a tensor of 2 GiB goes through a buffer"
}

# PoCL has neither dot-product extension, so their forms run as host code.
test_opencl_dot_extensions() {
    [[ $clang ]] || skip "no clang"
    local flags
    for flags in -Dcl_arm_integer_dot_product_int8 \
        "-Dcl_khr_integer_dot_product -D__opencl_c_integer_dot_product_input_4x8bit_packed"; do
        # shellcheck disable=SC2086 # flags holds several words
        "$clang" -w $flags -cl-no-stdinc -include opencl-c.h -I"$SOURCE_FOLDER/templates" -c -o dot.o \
            "$SOURCE_FOLDER/tests/chips/dot_extensions.cl"
        echo 'int count_right(void); int main(void) { return count_right() != 8192; }' | cc -x c - -x none dot.o
        ./a.out || fail "wrong sums with $flags"
    done
}

test_real_hip_runtime_reports_no_device() {
    [[ -e ${ROCM_PATH:-/opt/rocm}/lib/libamdhip64.so && ! -e /dev/kfd && ! -e /dev/nvidiactl ]] ||
        skip "needs ROCm and no GPU"
    need_catalog
    kernmill check gemm/NT/FP16/hip m=1 n=1 k=1 2>log && fail "it ran"
    expect_text "AMD's HIP runtime finds none" log
    expect_equal 1 "$(wc -l <log)"
}

run_test "$1"
