#include "support.h"

static void count_one(const km_instance *instance, void *user) {
    *(int *)user += instance->name[0] != '\0';
}

static int count(const char *query) {
    int total = 0;
    assert_ok(km_catalog_list(&toy, query, count_one, &total));
    return total;
}

TEST(wildcards_alternatives_and_aliases) {
    assert_int_equal(count(NULL), 20);
    assert_int_equal(count("SCALE"), 15);
    assert_int_equal(count("scale/line"), 9);
    assert_int_equal(count("scale/NWC, NHWC/fp32/c/"), 4);
    assert_int_equal(count("*/*/FP*/c/p*n"), 8);
    assert_int_equal(count("s*l*e//FP16,I8"), 2);
    assert_int_equal(count("scale/NHWC_C_NHWC/FP32/hip/twice"), 1);
}

TEST(errors_name_the_field_and_its_values) {
    const char *cases[][2] = {
        {"scal", "no op matches 'scal'; valid ops: scale, other"},
        {"scale/NCHW", "valid layouts: NWC_C_NWC, NHWC_C_NHWC; aliases: NWC, LINE, NHWC"},
        {"scale/NHWC/FP16", "no type matches 'FP16'; valid types: FP32"},
        {"scale/NWC/FP32/cuda", "valid targets: c, hip, opencl"},
        {"scale/NWC/FP32/c/twice", "valid variants: plain, packed"},
        {"a/b/c/d/e/f", "more fields"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(km_catalog_list(&toy, cases[i][0], NULL, NULL), KM_INVALID, cases[i][1]);
}

TEST(a_plan_needs_one_op_layout_and_type) {
    assert_ok(try_plan("scale/NWC,NHWC/FP32", "c=1 in=2x2", NULL));
    assert_ok(try_plan("scale", "c=1 in=2x2", NULL));
    assert_fails(try_plan("*/NWC/FP32", "c=1 in=2", NULL), KM_INVALID, "one op, but leaves scale,");
    assert_fails(try_plan("scale/NWC", "c=1 in=2", NULL), KM_INVALID, "one type, but leaves FP32,");
    assert_fails(try_plan("scale/NWC/FP32", "c=1 in=2x2", NULL), KM_INVALID,
                 "rank 2, which layout NWC_C_NWC does not take; layouts of that rank: NHWC_C_NHWC");
    assert_fails(try_plan("scale/NWC/FP32/hip", "c=1 in=2", NULL), KM_INVALID, "the device's is c");
}

TEST(the_target_defaults_to_c) {
    km_target target;
    assert_ok(km_query_target(&toy, "scale/NWC/FP32", &target));
    assert_int_equal(target, KM_C);
    assert_ok(km_query_target(&toy, "scale/NWC/FP32/OPENCL", &target));
    assert_int_equal(target, KM_OPENCL);
    assert_fails(km_query_target(&toy, "scale/*/*/*/twice", &target), KM_INVALID, "hip, opencl");
}

TEST(another_interface_version_is_refused) {
    km_catalog newer = toy;
    newer.interface_version++;
    assert_fails(km_catalog_list(&newer, "", NULL, NULL), KM_INVALID, "generate it again");
}

int main(void) {
    return RUN_TESTS(set_up, tear_down);
}
