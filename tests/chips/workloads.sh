#!/usr/bin/env bash
# The workloads' FP16 plans compile for each AMD chip without spills or scratch, and with the chip's
# matrix or dot instruction where they multiply tiles. A few for each chip; with KERNMILL_FULL=1, all.
# shellcheck source=tests/chips/support.sh
source "$(dirname "$0")/support.sh"

workloads=${KERNMILL_WORKLOADS:-$SOURCE_FOLDER/../shared/workloads}

# Prints what is amiss in kernel.hip. Kernels recur, so each verdict is kept by its source's hash.
judge_kernel() {
    local verdict instruction=v_mfma
    verdict=verdict.$1.$(cksum <kernel.hip | tr ' ' .)
    [[ $1 == gfx9* ]] || instruction=v_wmma
    [[ $1 != gfx103* ]] || instruction=v_dot
    if [[ ! -f $verdict ]]; then
        assemble "$1" kernel.hip >kernel.s
        sed -nE 's/^ +\.(.gpr_spill_count|private_segment_fixed_size): ([1-9].*)/\1=\2/p' kernel.s >"$verdict"
        if grep -q 'km_multiply(' kernel.hip && ! grep -q 'KM_ENTRY .*pack' kernel.hip; then
            grep -q $instruction kernel.s || echo "no_$instruction" >>"$verdict"
        fi
    fi
    paste -sd' ' "$verdict"
}

# judge_plan ARCH QUERY CLASS LABEL PROBLEM
judge_plan() {
    kernmill source "$2" "$5" --arch "$1" >plan.hip
    rm -f part*
    csplit --quiet --prefix part plan.hip '/^\/\/ ---- Kernel/' '{*}'
    local part findings plan
    plan=$(head -n 1 plan.hip | cut -c4-)
    [[ $3 != dense && $3 != square ]] || grep -q 'km_multiply(' plan.hip || echo "$1 $4 $plan: no matrix row"
    for part in part*; do
        grep -q KM_KERNEL "$part" || continue
        grep -v '^// The rest runs' "$part" >kernel.hip
        findings=$(judge_kernel "$1")
        [[ ! $findings ]] || echo "$1 $4 $plan: $(grep -m 1 -oP '#define KM_ENTRY \K\w+' kernel.hip) $findings"
    done
}

# judge_chip ARCH SEED
judge_chip() {
    [[ -d $workloads ]] || skip "no $workloads"
    need_catalog
    local query class label problem plans=0 every=53 turn=$(($2 + ${KERNMILL_SEED:-0}))
    [[ ! ${KERNMILL_FULL:-} ]] || every=1
    for query in {conv_fwd,conv_bwd_data,conv_bwd_weight}/{NWGC\,NHWGC\,NDHWGC,NGCW\,NGCHW\,NGCDHW} gemm/NN reduce/ROW; do
        while read -r class label problem; do
            ((turn++ % every == 0)) || continue
            judge_plan "$1" "$query/FP16/hip" "$class" "$label" "$problem" >>findings
            plans=$((plans + 1))
        done < <(grep '^[a-z]' "$workloads/${query%%[_/]*}.txt")
    done
    echo "$plans plans compiled for $1"
    [[ $plans -gt 0 && ! -s findings ]] || fail "$(echo && cat findings)"
}

# Conversions of bytes can fill the scalar registers with their tests.
test_products_of_bytes() {
    need_catalog
    local type
    for type in FP8 FP8_FNUZ U8; do
        judge_plan gfx942 "gemm/NN/$type/hip/thin" skinny thin "m=4 n=4096 k=4096"
        judge_plan gfx942 "gemm/NN/$type/hip/batched" batched batched "batch=5000 m=8 n=8 k=16"
        judge_plan gfx942 "gemm/NN/$type/hip/shallow" skinny shallow "m=4096 n=4097 k=12"
    done >findings
    [[ ! -s findings ]] || fail "$(echo && cat findings)"
}

test_gfx90a() { judge_chip gfx90a 0; }
test_gfx942() { judge_chip gfx942 9; }
test_gfx950() { judge_chip gfx950 18; }
test_gfx1030() { judge_chip gfx1030 27; }
test_gfx1100() { judge_chip gfx1100 36; }
test_gfx1201() { judge_chip gfx1201 45; }

run_test "$1"
