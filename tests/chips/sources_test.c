// What plans put in their source for problems too large to run here, and for devices not at hand.
#include "../runtime/support.h"
#include "device.h"
#include "kernmill_catalog.h"

// Whether the source of any of the plan's kernels has this text.
static bool has_text(const char *arch, const char *extensions, const char *query,
                     const char *problem, const char *text) {
    km_target target;
    if (km_query_target(&kernmill_catalog, query, &target) != KM_OK)
        skip();
    km_device *device;
    km_plan *plan;
    char *source;
    assert_ok(km_device_open_offline(target, arch, NULL, &device));
    device->info.extensions = extensions;
    assert_ok(km_plan_create(&kernmill_catalog, device, query, problem,
                             &(km_plan_options){.aligned_only = true}, &plan));
    assert_ok(km_plan_source(plan, &source));
    bool found = strstr(source, text) != NULL;
    km_free(source);
    km_plan_destroy(plan);
    km_device_close(device);
    return found;
}

// Five channels are padded to 16, so the larger copy passes 2^31 elements. No tensor reaches 2^30.
TEST(a_long_copy_is_read_with_long_offsets) {
    const char *query = "conv_fwd/NHWGC/I8/hip/general", *narrow = "#define index_t i32\n";
    assert_true(has_text("sm_80", "", query, "n=26 c=5 k=3 in=256x256 filter=3 pad=1", narrow));
    assert_false(has_text("sm_80", "", query, "n=2600 c=5 k=3 in=256x256 filter=3 pad=1", narrow));
}

// PoCL 5 lists the first extension alone, and cannot link a block read.
TEST(block_reads_need_the_later_extension) {
    const char *query = "reduce/ROW/FP32/opencl", *problem = "shape=64x4096 axes=1";
    const char *call = "intel_sub_group_block_read";
    assert_false(has_text(NULL, "cl_intel_subgroups", query, problem, call));
    assert_true(
        has_text(NULL, "cl_intel_subgroups cl_intel_subgroups_short", query, problem, call));
}

int main(void) {
    return RUN_TESTS(NULL, NULL);
}
