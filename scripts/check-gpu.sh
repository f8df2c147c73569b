#!/usr/bin/env bash
# check-gpu.sh BUILD_FOLDER: checks and times the kernels on each target's GPU, and prints a report.
# docs/amd.md lists the variables that cut it short.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=${1:?usage: check-gpu.sh BUILD_FOLDER}
kernmill=$build/bin/kernmill
layers=${LAYERS:-$root/bench/layers/other.txt}
suite=$root/../shared/suites/onednn-conv.txt
sample=(${SAMPLE:+--sample "$SAMPLE"})
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
steps=0

# step AT_ONCE TITLE COMMAND...: starts it once fewer than AT_ONCE steps are running.
step() {
    local log=$logs/$((1000 + steps++))
    [[ $2 =~ ${STEPS:-} ]] || return 0
    while (($(jobs -rp | wc -l) >= $1)); do wait -n; done
    echo "$2" >&2
    {
        printf '\n==> %s\n' "$2"
        SECONDS=0
        "${@:3}" 2>&1
        case $? in 0) verdict=passed ;; 77) verdict=skipped ;; *) verdict=FAILED ;; esac
        echo "$verdict: $2 ($SECONDS s)" >"$log.verdict"
    } >"$log.log" &
}

# check TITLE ARGUMENT...
check() {
    step "$at_once" "$target: $1" "$kernmill" check --rotate "${sample[@]}" "${@:2}"
}

check_target() {
    local name at_once=${JOBS:-$(nproc)}
    for name in reported stores sums adjoint; do
        step "$at_once" "$target: worked examples, $name" "$build/tests/conformance/test_$name" "$target"
    done
    check "each variant's edges" "*/*/*/$target" --edges
    check "dearer settings of GEMM" "gemm/*/*/$target" --edges --settings 8
    check "views and post steps" "*/*/*/$target" --edges --views --with post=add,gelu
    check "relu before 8-bit stores" "*/*/I8,U8/$target" --edges --with post=add,relu
    check "NaN and infinity" "*/*/*/$target" --edges --data nonfinite
    for name in conv gemm reduce; do
        "$build/bin/random_problems" $name 100 1 >"$logs/$target-$name.txt"
        check "random $name" "$name*/*/*/$target" --file "$logs/$target-$name.txt"
    done
    [[ ! -f $suite ]] || check "oneDNN's suite" "conv*/*/*/$target" --file "$suite"
}

time_target() {
    local name
    for name in conv_fwd conv_bwd_data conv_bwd_weight; do
        step 1 "$target: times of $name" \
            "$kernmill" bench "$name/NWGC,NHWGC,NDHWGC/FP16/$target" --file "$layers" "${sample[@]}"
    done
    step 1 "$target: large gemm" "$kernmill" bench "gemm/NT/FP16/$target" m=4096 n=4096 k=4096
    step 1 "$target: large reduce" "$kernmill" bench "reduce/ROW/FP16/$target" shape=8192x8192 axes=1
}

echo "kernmill $(git -C "$root" describe --always --dirty 2>/dev/null) on $(uname -srm)"
"$kernmill" devices
targets=${TARGETS:-$("$kernmill" devices | sed -nE 's/^([a-z]+) [0-9]+:.*\(GPU.*/\1/p' | uniq)}
[[ $targets ]] || { echo "No GPU was found." && exit 1; }
for target in $targets; do check_target; done
for target in $targets; do time_target; done
wait
cat "$logs"/*.log || exit 1
printf '\n==> Summary\n'
cat "$logs"/*.verdict
! grep -q ^FAILED "$logs"/*.verdict
