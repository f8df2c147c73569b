#!/usr/bin/env bash
# conda-forge's PoCL, which ./dev installs: an OpenCL device with subgroups, and a later compiler.
# shellcheck source=tests/chips/support.sh
source "$(dirname "$0")/support.sh"

export OCL_ICD_VENDORS=$SOURCE_FOLDER/build-tools/pocl/etc/OpenCL/vendors POCL_KERNEL_CACHE=0

# check BUILD_FLAGS TYPE PROBLEM KNOBS: with subgroups of 16, where PoCL's are whole blocks.
check() {
    POCL_EXTRA_BUILD_FLAGS="-Dreqd_work_group_size(...)=intel_reqd_sub_group_size(16) $1" \
        kernmill check "reduce/ROW/$2/opencl/tiles" "$3" --knobs "$4" --no-cache --jobs 1 >log
}

# relies_on FUNCTION=OTHER TYPE PROBLEM KNOBS: the result is right, and wrong with the other function
# in that one's place. Only block reads ask for a lane's number.
relies_on() {
    [[ -d $OCL_ICD_VENDORS ]] || skip "no $OCL_ICD_VENDORS"
    kernmill list "reduce/ROW/$2/opencl" &>/dev/null || skip "no such reduction in this catalog"
    check "" "${@:2}" || fail "$(cat log)"
    check "-D_cl_${1/=/=_cl_}" "${@:2}" && fail "$1 went unnoticed"
    expect_text "are wrong" log
}

test_block_reads_along_rows() {
    relies_on get_sub_group_local_id=get_sub_group_id FP16 "shape=9x1099 axes=1 fn=norm_lp_sum" \
        run:8,r1:1,k1:8,r0:256,k0:1,ends:2,splits:1
}

test_block_reads_along_columns() {
    relies_on get_sub_group_local_id=get_sub_group_id I8 "shape=3x50x328 axes=1 out=I32" \
        run:8,r1:8,k1:1,r0:1,k0:256,ends:0,splits:1
}

test_shuffles() {
    relies_on intel_sub_group_shuffle_xor=intel_sub_group_shuffle FP32 "shape=20x130 axes=1 fn=max" \
        run:2,r1:1,k1:8,r0:64,k0:1,ends:0,splits:1
}

# With strips, which a GPU would take here, PoCL 7.1 computes these wrongly.
test_convolutions_that_suit_strips() {
    local query=conv_bwd_data/NGCHW_GKYXC_NGKHW/BF16/opencl/halo
    [[ -d $OCL_ICD_VENDORS ]] || skip "no $OCL_ICD_VENDORS"
    kernmill list $query &>/dev/null || skip "no such convolution in this catalog"
    kernmill check $query n=4 c=3 k=32 in=14x14 filter=7 pad=3 --settings 4 --no-cache --jobs 1
}

run_test "$1"
