#!/usr/bin/env bash
# The hip target's kernels and back ends, on the wave emulator. A seeded rotation by default; with
# KERNMILL_FULL=1, every edge problem of every variant on every chip.
# shellcheck source=tests/shell.sh
source "$(dirname "$0")/../shell.sh"

emulate() {
    BUILD=$BINARY_FOLDER "$SOURCE_FOLDER/tests/emulator/run" "$@"
}

need_kernels() {
    kernmill list "$1" &>/dev/null || skip "no $1 in this catalog"
}

# check ARCH QUERY ARGUMENT...
check() {
    emulate "$1" kernmill check "${@:2}" --isolate --jobs 1 || fail "on $1"
}

# variants ARCH SEED [CHECK ARGUMENT]...: on a chip without wgmma, which is not emulated.
variants() {
    need_kernels '*/*/*/hip'
    local amount=(--sample 1)
    [[ ! ${KERNMILL_FULL:-} ]] || amount=(--settings 2)
    check "$1" '*/*/*/hip' --edges --rotate "${amount[@]}" --seed $(($2 + ${KERNMILL_SEED:-0})) "${@:3}"
}

test_gfx90a() { variants gfx90a:sramecc+:xnack- 1; }
test_gfx942() { variants gfx942 2 --views; }
test_gfx950() { variants gfx950 3 --data integers; }
test_gfx1030() { variants gfx1030 4 --with post=add,gelu; }
test_gfx1100() { variants gfx1100 5 --data nonfinite; }
test_gfx1201() { variants gfx1201 6 --specialize shape --with post=relu,mul; }
test_unknown_chip() { variants gfx906 7 --misalign; }
test_sm_80() { variants sm_80 8; }
test_sm_120() { variants sm_120 9 --views --with post=add,silu; }

# rows ARCH TYPE...: each row of the matrix table, where the output keeps all of its accuracy.
rows() {
    local type keys
    for type in "${@:2}"; do
        need_kernels "gemm/NT/$type/hip/general"
        case $type in
        I8) keys="out=I32" ;;
        U8) keys="out=I32 zero=131" ;;
        FP8*) keys="out=FP32 --data nonfinite" ;;
        *) keys="out=FP32" ;;
        esac
        # shellcheck disable=SC2086 # keys holds several words
        check "$1" "gemm/NT/$type/hip/general" m=37 n=41 k=100 $keys
    done
}

all_types=(FP32 FP16 BF16 FP8 FP8_FNUZ I8 U8)

test_cdna_rows() { for arch in gfx90a gfx942 gfx950; do rows $arch "${all_types[@]}"; done; }
test_rdna_rows() { for arch in gfx1030 gfx1100 gfx1201; do rows $arch "${all_types[@]}"; done; }

test_nvidia_rows() {
    rows sm_89 "${all_types[@]}"
    rows sm_75 I8 U8
    check sm_80 gemm/NT/FP32/hip/general m=37 n=41 k=100 math=tf32
    check sm_90 'conv_*/NHWGC/FP32/hip/halo' g=2 c=3 k=12 in=9x11 filter=3 --settings 1 --data nonfinite
}

# Problems this small would not choose copies. Turned bytes are read in woven pairs of fragments.
test_general_copies() {
    need_kernels 'gemm,conv_*/*/U8/hip/general'
    local knobs=tile_m:64,tile_n:64,tile_k:64,waves_m:2,waves_n:2,stages:4,copies:1,splits:1,trims:0
    check sm_80 gemm/TN/U8/hip/general batch=2 m=70 n=67 k=131 zero=3 --knobs $knobs
    check sm_80 'conv_bwd_*/NGCHW/U8/hip/general' n=2 g=2 c=37 k=21 in=9x8 filter=3 stride=2 pad=1 zero=3 --knobs $knobs
    # Planes that need no copy of their own, under taps whose channels are no whole runs.
    check sm_80 'conv_fwd,conv_bwd_data/NGCHW/U8/hip/general' n=2 c=20 k=23 in=6x16 filter=3x1 pad=1x0 --knobs $knobs
}

# Nor would they slice the window, or read the input from a copy.
test_halo_slices_and_copies() {
    need_kernels 'conv_fwd/NGCDHW/FP16/hip/halo'
    check sm_80 conv_fwd/NGCDHW/FP16/hip/halo n=2 g=2 c=11 k=5 in=7x6x9 filter=4x3x3 dilation=2x1x1 pad=2x1x1 --data nonfinite \
        --knobs merge:1,fold:1,slice:16,k:5,packs:1,wm:4,wn:1,n:1,z:2,y:6,x:10,strip:2,mode:0,view:24
    check sm_80 conv_bwd_weight/NGCHW/U8/hip/halo n=2 g=2 c=11 k=9 in=13x15 filter=7x5 dilation=2x1 pad=3 zero=3 \
        --knobs merge:1,fold:1,slice:16,k:16,packs:1,wm:2,wn:1,n:1,z:1,y:7,x:17,strip:1,mode:34,view:24
}

# Each output along an axis takes only the taps that meet dy: strided, dilated, and with none at all.
test_general_trims() {
    need_kernels 'conv_bwd_data/*/FP16/hip/general'
    check sm_80 conv_bwd_data/NGCDHW/FP16/hip/general n=3 c=9 k=16 in=6x9x8 filter=4x3x5 stride=1x2x2 dilation=1x3x1 pad=1x0x0 \
        --knobs tile_m:16,tile_n:16,tile_k:16,waves_m:1,waves_n:1,stages:4,copies:1,splits:1,trims:7
}

# The total of the splits mends what a NaN spoils. The patch here holds FP8 that is not yet widened.
test_halo_splits() {
    need_kernels conv_fwd/NGCDHW/FP8/hip/halo
    check sm_90 conv_fwd/NGCDHW/FP8/hip/halo n=2 g=2 c=19 k=3 in=7x6x9 filter=4x3x3 pad=1 post=bias,add --data nonfinite \
        --knobs merge:1,fold:1,slice:32,k:3,packs:1,wm:8,wn:1,n:1,z:6,y:6,x:9,strip:3,mode:288,view:104
}

# The tensors are short, but their rows lie so far apart that offsets into the padding pass 2^31.
test_far_padding() {
    need_kernels 'conv_*/NHWGC/I8/hip/depthwise'
    local reach layer rows=0x8388608x16x1x1
    for reach in 256 288; do
        layer="g=16 c=1 k=1 in=2x8 filter=3x1 dilation=${reach}x1 pad=${reach}x0"
        check sm_80 conv_fwd,conv_bwd_weight/NHWGC/I8/hip/halo,depthwise "$layer" x.strides=$rows
        check sm_80 conv_bwd_data/NHWGC/I8/hip/halo,depthwise "$layer" dy.strides=$rows
    done
}

test_depthwise_with_few_channels() {
    need_kernels conv_bwd_data/NDHWGC/FP32/hip/depthwise
    check gfx942 conv_bwd_data/NDHWGC/FP32/hip/depthwise n=2 g=2 c=4 k=3 in=5x6x8 filter=3 stride=1x2x1 pad=1 >log
    expect_text "1 passed" log
}

# A NaN makes a tile start again without the matrix unit.
test_depthwise_bands() {
    need_kernels conv_fwd/NGCHW/FP8/hip/depthwise
    local data
    for data in "" "--data nonfinite"; do
        # shellcheck disable=SC2086 # data holds several words
        check sm_90 conv_fwd,conv_bwd_data/NGCHW/FP8/hip/depthwise n=3 g=37 c=1 k=1 in=13x14 filter=5 pad=2 $data \
            --knobs lanes:1,d:1,h:1,w:4,rolled:0,spread:0,across:2,spots:56,staged:1,splits:0,resident:8,matrix:1 >log
        expect_text "2 passed" log
    done
}

# conform TOPIC ARCH...: one of tests/conformance's programs.
conform() {
    for arch in "${@:2}"; do emulate "$arch" "$BINARY_FOLDER/tests/conformance/test_$1" hip; done
}

test_conversions() {
    conform stores gfx1100 sm_89
    # On sm_90 those products also suit wgmma, which is not emulated.
    emulate sm_90 "$BINARY_FOLDER/tests/conformance/test_stores" hip '*' fp8_products
    [[ ! ${KERNMILL_FULL:-} ]] || conform stores gfx90a gfx942 gfx950 gfx1030 gfx1201 sm_80
}

test_sums() {
    for arch in sm_80 gfx1100; do
        emulate $arch "$BINARY_FOLDER/tests/conformance/test_sums" hip '*' 'long_*'
    done
}

test_reported_cases() {
    conform reported gfx942 sm_80
    [[ ! ${KERNMILL_FULL:-} ]] || conform reported gfx1030 gfx1100 gfx1201
}

# This catalog's FP16 rows have wrong layouts, and its BF16 rows the right ones.
test_wrong_layouts_are_caught() {
    for arch in sm_80 gfx942 gfx1100 gfx1201; do
        emulate $arch emulator_probes check gemm/NT/BF16/hip m=32 n=32 k=32
        emulate $arch emulator_probes check gemm/NT/FP16/hip m=32 n=32 k=32 >log && fail "$arch passed"
        grep -q 'FAIL.* are wrong' log || fail "$arch failed for another reason: $(cat log)"
    done
}

test_division_at_the_ends_of_its_range() {
    for arch in sm_80 gfx942; do
        emulate $arch emulator_probes check 'divide/*/*/hip' --edges --with out=I32 >log || fail "$(cat log)"
        expect_text "94 passed, 0 failed" log
    done
}

test_each_rocm_version_launches_and_times() {
    for version in 5 6 7; do
        ROCM=$version emulate gfx1100 emulator_probes devices >log
        expect_text "hip 0: kernmill wave emulator (GPU gfx1100" log
        ROCM=$version emulate gfx1100 emulator_probes bench 'divide/*/*/hip' by=3 out=I32
    done
}

test_nvidia_times_a_graph() {
    emulate sm_90 emulator_probes bench 'divide/*/*/hip' by=3 out=I32
}

run_test "$1"
