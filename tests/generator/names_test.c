// The enums that all catalogs share, to and from strings.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "kernmill_names.h"

static void directions_have_two_spellings(void **state) {
    (void)state;
    assert_string_equal(km_direction_name(KM_FORWARD), "Forward");
    assert_string_equal(km_direction_name(KM_BACKWARD_WEIGHT), "Backward Weight");
    assert_string_equal(km_direction_op(KM_BACKWARD_DATA), "conv_bwd_data");
    km_direction direction = KM_FORWARD;
    assert_int_equal(km_direction_from_name("backward data", &direction), KM_OK);
    assert_int_equal(direction, KM_BACKWARD_DATA);
    assert_int_equal(km_direction_from_name("conv_bwd_weight", &direction), KM_OK);
    assert_int_equal(direction, KM_BACKWARD_WEIGHT);
}

static void layouts_convert_both_ways(void **state) {
    (void)state;
    km_layout_id layout = KM_LAYOUT_COUNT;
    for (km_layout_id each = 0; each < KM_LAYOUT_COUNT; each++) {
        assert_int_equal(km_layout_from_name(km_layout_name(each), &layout), KM_OK);
        assert_int_equal(layout, each);
    }
    assert_int_equal(km_layout_from_name("nchw", &layout), KM_OK);
    assert_string_equal(km_layout_name(layout), "NGCHW_GKCYX_NGKHW");
    assert_int_equal(KM_LAYOUT_NHWGC, KM_LAYOUT_NHWGC_GKYXC_NHWGK);
}

static void unknown_names_list_the_known(void **state) {
    (void)state;
    km_layout_id layout = KM_LAYOUT_NT;
    assert_int_equal(km_layout_from_name("", &layout), KM_INVALID);
    assert_int_equal(km_layout_from_name("HWCN", &layout), KM_INVALID);
    assert_non_null(strstr(km_last_error(), "GNHWC_GKYXC_GNHWK"));
    assert_int_equal(layout, KM_LAYOUT_NT);
    assert_null(km_layout_name(KM_LAYOUT_COUNT));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(directions_have_two_spellings),
                                       cmocka_unit_test(layouts_convert_both_ways),
                                       cmocka_unit_test(unknown_names_list_the_known)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
