// A catalog's header: its structs, and the enums that all catalogs share.
#include <string.h>

#include "../unit.h"
#include "kernmill_catalog.h"

TEST(directions_have_two_spellings) {
    assert_string_equal(km_direction_name(KM_FORWARD), "Forward");
    assert_string_equal(km_direction_name(KM_BACKWARD_WEIGHT), "Backward Weight");
    assert_string_equal(km_direction_op(KM_BACKWARD_DATA), "conv_bwd_data");
    km_direction direction = KM_FORWARD;
    assert_int_equal(km_direction_from_name("backward data", &direction), KM_OK);
    assert_int_equal(direction, KM_BACKWARD_DATA);
    assert_int_equal(km_direction_from_name("conv_bwd_weight", &direction), KM_OK);
    assert_int_equal(direction, KM_BACKWARD_WEIGHT);
}

TEST(layouts_convert_both_ways) {
    km_layout_id layout = KM_LAYOUT_COUNT;
    for (km_layout_id each = 0; each < KM_LAYOUT_COUNT; each++) {
        assert_int_equal(km_layout_from_name(km_layout_name(each), &layout), KM_OK);
        assert_int_equal(layout, each);
    }
    assert_int_equal(km_layout_from_name("nchw", &layout), KM_OK);
    assert_string_equal(km_layout_name(layout), "NGCHW_GKCYX_NGKHW");
    assert_int_equal(KM_LAYOUT_NHWGC, KM_LAYOUT_NHWGC_GKYXC_NHWGK);
}

TEST(unknown_names_list_the_known) {
    km_layout_id layout = KM_LAYOUT_NT;
    assert_int_equal(km_layout_from_name("", &layout), KM_INVALID);
    assert_int_equal(km_layout_from_name("HWCN", &layout), KM_INVALID);
    assert_non_null(strstr(km_last_error(), "GNHWC_GKYXC_GNHWK"));
    assert_int_equal(layout, KM_LAYOUT_NT);
    assert_null(km_layout_name(KM_LAYOUT_COUNT));
}

TEST(a_struct_needs_its_required_keys) {
    km_device *cpu;
    km_plan *plan;
    km_conv_problem conv = KM_CONV_PROBLEM;
    conv.k = 1;
    conv.in = conv.filter = (km_list){2, {3, 3}};
    assert_int_equal(km_device_open(KM_C, 0, NULL, &cpu), KM_OK);
    assert_int_equal(km_plan_create_typed(&kernmill_catalog, cpu, "conv_fwd/NHWGC/FP32",
                                          &conv.common, NULL, &plan),
                     KM_INVALID);
    assert_non_null(strstr(km_last_error(), "needs a value for 'c'"));
    km_device_close(cpu);
}

int main(void) {
    return RUN_TESTS(NULL, NULL);
}
