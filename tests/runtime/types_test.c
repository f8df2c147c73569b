#include <math.h>

#include "support.h"

static unsigned code_of(km_type type, double value) {
    uint16_t code = 0;
    km_element_write(type, &code, 0, value);
    return code;
}

static double value_of(km_type type, unsigned code) {
    return km_element_read(type, &(uint16_t){(uint16_t)code}, 0);
}

TEST(known_codes) {
    assert_int_equal(code_of(KM_FP16, 1), 0x3c00);
    assert_int_equal(code_of(KM_FP16, 65519.9), 0x7bff);
    assert_int_equal(code_of(KM_FP16, 65520), 0x7c00);
    assert_int_equal(code_of(KM_FP16, -0x1p-24), 0x8001);
    assert_int_equal(code_of(KM_BF16, -2.5), 0xc020);
    assert_int_equal(code_of(KM_BF16, INFINITY), 0x7f80);
    assert_true(value_of(KM_FP8, 0x7e) == 448 && value_of(KM_FP8, 1) == 0x1p-9);
    assert_true(value_of(KM_FP8_FNUZ, 0x7f) == 240 && value_of(KM_FP8_FNUZ, 1) == 0x1p-10);
    assert_true(isinf(value_of(KM_FP16, 0xfc00)) && isnan(value_of(KM_FP16, 0x7c01)));
    assert_true(isnan(value_of(KM_FP8, 0xff)) && isnan(value_of(KM_FP8_FNUZ, 0x80)));
}

TEST(every_code_returns_and_ties_go_to_even) {
    for (km_type type = KM_FP16; type <= KM_FP8_FNUZ; type++)
        for (unsigned code = 0; code < 1U << (8 * km_type_size(type)); code++) {
            double value = value_of(type, code), next = value_of(type, code + 1);
            if (!isnan(value))
                assert_int_equal(code_of(type, value), code);
            if (isfinite(value) && isfinite(next) && fabs(next) > fabs(value))
                assert_int_equal(code_of(type, (value + next) / 2), code + code % 2);
        }
}

TEST(stores_saturate) {
    assert_int_equal(code_of(KM_FP8, -INFINITY), 0xfe);
    assert_int_equal(code_of(KM_FP8, NAN), 0x7f);
    assert_int_equal(code_of(KM_FP8_FNUZ, 1e9), 0x7f);
    assert_int_equal(code_of(KM_FP8_FNUZ, -1e-9), 0);
    assert_int_equal(code_of(KM_I8, -INFINITY), 0x80);
    assert_int_equal(code_of(KM_I8, NAN), 0);
    assert_int_equal(code_of(KM_U8, 2.5), 2);
    assert_int_equal(code_of(KM_U8, 300), 255);
    int32_t wide;
    km_element_write(KM_I32, &wide, 0, 1e300);
    assert_int_equal(wide, INT32_MAX);
}

TEST(many_elements_convert_as_single_ones_do) {
    const double values[] = {-1e300, -2.5, 0x1p-20, 0.3, 200.5, INFINITY};
    for (km_type type = 0; type < KM_TYPE_COUNT; type++) {
        uint32_t many[COUNT(values)] = {0}, single[COUNT(values)] = {0};
        double read[COUNT(values)];
        km_elements_write(type, many, COUNT(values), values);
        km_elements_read(type, many, COUNT(values), read);
        for (int i = 0; i < (int)COUNT(values); i++) {
            km_element_write(type, single, i, values[i]);
            assert_true(read[i] == km_element_read(type, single, i));
        }
        assert_memory_equal(many, single, sizeof many);
    }
}

TEST(names) {
    km_type type;
    km_target target;
    assert_ok(km_type_from_name("fp8_Fnuz", &type));
    assert_string_equal(km_type_name(type), "FP8_FNUZ");
    assert_ok(km_target_from_name("OpenCL", &target));
    assert_int_equal(target, KM_OPENCL);
    assert_fails(km_type_from_name("ha\nlf", &type), KM_INVALID, "'ha lf'; valid types: FP32, ");
    assert_fails(km_target_from_name("cuda", &target), KM_INVALID, "c, hip, opencl");
}

int main(void) {
    return RUN_TESTS(NULL, NULL);
}
