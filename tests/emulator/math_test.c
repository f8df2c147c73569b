// The functions that the AMD dialect writes itself, against the C library's in double precision.
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

#include <cmocka.h>

enum { POINTS = 1 << 16, SOURCE_BYTES = 1 << 15 };

static const char opening[] =
    "#define KM_ENTRY probe\n#define KM_THREADS 1\n#define KM_SHARED_BYTES 0\n#define KM_WAVE 64\n";
static const char probe[] =
    "KM_KERNEL void probe(float *v, int count, int which, float p) {\n"
    "    for (int i = 0; i < count; i++)\n"
    "        v[i] = which == 0 ? km_expm1(v[i]) : which == 1 ? km_log1p(v[i])\n"
    "             : which == 2 ? km_tanh(v[i]) : which == 3 ? km_erfc(v[i]) : km_pow(v[i], p);\n"
    "}\n";

static int load_dialect(void **state) {
    static char source[SOURCE_BYTES];
    FILE *file = fopen(SOURCE_FOLDER "/templates/targets/gpu/dialects/amd.gpu.in", "r");
    assert_non_null(file);
    char *end = stpcpy(source, opening), *log;
    stpcpy(end + fread(end, 1, SOURCE_BYTES / 2, file), probe);
    fclose(file);
    setenv("KERNMILL_EMULATE", "gfx942", 1);
    size_t bytes;
    char *image = compile(source, "gfx942", &bytes, &log);
    fputs(log, stderr);
    assert_non_null(image);
    *state = kernel_load(image);
    free(image);
    free(log);
    return *state == NULL;
}

// Sign and exponent take every value, so zeros, subnormals, infinities and NaN are among them.
static float point(uint32_t i) {
    uint32_t bits = i << 16 | (i % 128 == 0 ? 0 : i * 40503 & 0xffff);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double units_off(float actual, double exact) {
    if (isnan(exact) || isinf((float)exact))
        return (isnan(exact) ? isnan(actual) : actual == (float)exact) ? 0 : INFINITY;
    return isnan(actual) ? INFINITY : fabs(actual - exact) / (fmax(fabs(exact), FLT_MIN) * 0x1p-23);
}

static double worst_units(const kernel *kernel, int which, float p) {
    static double (*const functions[])(double) = {expm1, log1p, tanh, erfc};
    int count = which < 4 ? POINTS : POINTS / 2;
    float *values = global_allocate(POINTS * sizeof(float));
    for (int i = 0; i < count; i++)
        values[i] = point(i);
    assert_true(run_grid(kernel, 1, 1, 0, (void *[]){&values, &count, &which, &p}));
    double worst = 0;
    for (int i = 0; i < count; i++) {
        double x = point(i), exact = which < 4 ? functions[which](x) : pow(x, p);
        worst = fmax(worst, units_off(values[i], exact));
    }
    global_free(values);
    print_message("function %d, p=%g: %.1f units\n", which, p, worst);
    return worst;
}

static void post_functions_are_within_four_units(void **state) {
    for (int which = 0; which < 4; which++)
        assert_true(worst_units(*state, which, 0) <= 4);
}

// The error grows with the power, as the effect of an error in its input does.
static void powers_are_as_close_as_their_inputs_allow(void **state) {
    const float powers[] = {0.01F, 1.0F / 3, 1, 1.5F, 3, 7.3F, 100};
    for (size_t i = 0; i < COUNT(powers); i++)
        assert_true(worst_units(*state, 4, powers[i]) <= 2 + powers[i] / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(post_functions_are_within_four_units),
        cmocka_unit_test(powers_are_as_close_as_their_inputs_allow),
    };
    return cmocka_run_group_tests(tests, load_dialect, NULL);
}
