# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# Support for the tests that compile for GPUs which need not be present.
# shellcheck source=tests/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../shell.sh"

amd_chips=(gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201)
clang=$(type -P clang-22 clang-21 clang-20 | head -n 1) || true

need_catalog() {
    kernmill list '*/*/*/hip' &>/dev/null || skip "no hip kernels in this catalog"
}

# assemble ARCH FILE [CLANG ARGUMENT]...: prints the assembly.
assemble() {
    [[ $clang ]] || skip "no clang 20 or later" >&2
    "$clang" -x hip --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -O3 -S -o - \
        --offload-arch="$1" "${@:2}" || fail "$(head -n 2 "$2") does not compile for $1"
}

# Prints the folders that hold hip/hip_runtime.h: ROCm's own, and those that ./dev unpacks.
hip_include_folders() {
    local folder
    for folder in "${ROCM_PATH:-/opt/rocm}/include" "$SOURCE_FOLDER"/build-tools/hip-headers/*; do
        [[ ! -f $folder/hip/hip_runtime.h ]] || echo "$folder"
    done
}
