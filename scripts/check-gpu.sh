#!/usr/bin/env bash
# check-gpu.sh BUILD_FOLDER: checks and times the kernels on each target's GPU, and prints a report.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$1
kernmill=$build/bin/kernmill
layers=${LAYERS:-$root/bench/layers/other.txt}
suite=$root/../shared/suites/onednn-conv.txt
summary=()
failures=0

# step TITLE COMMAND...
step() {
    local verdict=passed
    printf '\n==> %s\n' "$1"
    "${@:2}" || verdict=FAILED failures=$((failures + 1))
    summary+=("$verdict: $1")
}

check_target() {
    local target=$1 name
    local check=("$kernmill" check --rotate ${SAMPLE:+--sample "$SAMPLE"})
    for name in reported stores sums adjoint; do
        step "$target: $name" "$build/tests/conformance/test_$name" "$target"
    done
    step "$target: each variant's edges" "${check[@]}" "*/*/*/$target" --edges
    step "$target: views and post steps" "${check[@]}" "*/*/*/$target" --edges --views --with post=add,gelu
    step "$target: relu before 8-bit stores" "${check[@]}" "*/*/I8,U8/$target" --edges --with post=add,relu
    step "$target: NaN and infinity" "${check[@]}" "*/*/*/$target" --edges --data nonfinite
    for name in 'conv*' gemm reduce; do
        "$build/bin/random_problems" "${name%\*}" 100 1 >"$build/random-problems.txt"
        step "$target: random ${name%\*}" "${check[@]}" "$name/*/*/$target" --file "$build/random-problems.txt"
    done
    [[ ! -f $suite ]] || step "$target: oneDNN's suite" "${check[@]}" "conv*/*/*/$target" --file "$suite"
    for name in conv_fwd conv_bwd_data conv_bwd_weight; do
        step "$target: times of $name" "$kernmill" bench "$name/NWGC,NHWGC,NDHWGC/FP16/$target" \
            --file "$layers" ${SAMPLE:+--sample "$SAMPLE"}
    done
    step "$target: time of gemm" "$kernmill" bench "gemm/NT/FP16/$target" m=4096 n=4096 k=4096
    step "$target: time of reduce" "$kernmill" bench "reduce/ROW/FP16/$target" shape=8192x8192 axes=1
}

echo "kernmill $(git -C "$root" describe --always --dirty 2>/dev/null) on $(uname -srm)"
"$kernmill" devices
targets=$("$kernmill" devices | sed -nE 's/^([a-z]+) [0-9]+:.*\(GPU.*/\1/p' | uniq)
[[ $targets ]] || { echo "No GPU was found." && exit 1; }
for target in $targets; do
    check_target "$target"
done
printf '\n==> Summary\n'
printf '%s\n' "${summary[@]}"
((failures == 0))
