// Conversions on load and store: every FP8 code, ties and saturation. Each problem passes its first
// input through unchanged, and the expected values owe nothing to the library's own conversions.
#include "harness.h"

enum { CODES = 256 };

static double decode_fp8(km_type type, int64_t code) {
    bool fnuz = type == KM_FP8_FNUZ;
    if (fnuz ? code == 0x80 : (code & 0x7f) == 0x7f)
        return NAN;
    int exponent = code >> 3 & 15, fraction = code & 7, bias = fnuz ? 8 : 7;
    double size = exponent ? ldexp(8 + fraction, exponent - bias - 3) : ldexp(fraction, -bias - 2);
    return code & 0x80 ? -size : size;
}

static km_type output_type(const point *at) {
    return at->plan->tensors[output_index(at->plan)].type;
}

static bool is_weight(const point *at) {
    return at->index == 1 && at->tensor->role != KM_OUTPUT;
}

static double every_code(const point *at) {
    return is_weight(at) ? 1 : decode_fp8(at->plan->type, at->element % CODES);
}

// To nearest, ties to even, with this many fraction bits and this smallest normal exponent.
static double round_to(double value, int bits, int lowest) {
    if (!isfinite(value) || value == 0)
        return value;
    int exponent = ilogb(value) < lowest ? lowest : ilogb(value);
    return ldexp(nearbyint(ldexp(value, bits - exponent)), exponent - bits);
}

static double limit(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

static double stored(km_type type, double value) {
    double half = round_to(value, 10, -14), whole = isnan(value) ? 0 : nearbyint(value);
    const double results[KM_TYPE_COUNT] = {
        [KM_FP32] = value,
        [KM_FP16] = fabs(half) > 65504 ? copysign(INFINITY, half) : half,
        [KM_BF16] = round_to(value, 7, -126),
        [KM_FP8] = limit(round_to(value, 3, -6), -448, 448),
        [KM_FP8_FNUZ] = limit(round_to(value, 3, -7), -240, 240),
        [KM_I8] = limit(whole, -128, 127),
        [KM_U8] = limit(whole, 0, 255),
        [KM_I32] = limit(whole, INT32_MIN, INT32_MAX),
    };
    return results[type];
}

// Halfway between two neighbours of the output's type.
static double tie(km_type type, int64_t index) {
    double sign = index & 1 ? -1 : 1;
    index /= 2;
    if (type == KM_FP8 || type == KM_FP8_FNUZ)
        return sign * (decode_fp8(type, index % 126) + decode_fp8(type, index % 126 + 1)) / 2;
    if (km_type_is_integer(type))
        return sign * (2 * (double)index - (double)(index % 3) + 0.5);
    int bits = type == KM_FP16 ? 10 : 7, exponent = (int)(index / 4) - 20;
    if (type == KM_FP16 && exponent < -14)
        return sign * ldexp((double)index + 0.5, -24);
    return sign * ldexp(1 + ldexp((double)(index % 4) + 0.5, -bits), exponent);
}

// Each tie, the floats on either side of it, and then the extremes.
static double hard_values(const point *at) {
    static const double extremes[] = {NAN,    INFINITY, -INFINITY, 1e30,   -1e30,  0,     3e9,
                                      -3e9,   464,      -480,      248,    -256,   127.5, 255.5,
                                      0x1p31, 65519,    65520,     -65520, -128.5, 1e-30};
    int64_t index = at->element / 4, kind = at->element % 4;
    if (is_weight(at))
        return 1;
    if (kind == 3)
        return (float)extremes[index % (int64_t)COUNT_OF(extremes)];
    float middle = (float)tie(output_type(at), index);
    return kind == 0 ? middle : nextafterf(middle, kind == 1 ? INFINITY : -INFINITY);
}

static double nearest(const point *at) {
    return stored(at->tensor->type, hard_values(at));
}

static double truncated(const point *at) {
    return stored(at->tensor->type, trunc(hard_values(at)));
}

// The zero point is odd, so adding it before rounding would move every tie.
static double shifted_by_101(const point *at) {
    double value = hard_values(at);
    return stored(at->tensor->type, nearbyint(value) + 101);
}

// Each factor has every code, so their products have every tie, and overflow and vanish.
static double codes_by_codes(const point *at) {
    return decode_fp8(at->plan->type, along(at, 'M') + along(at, 'N'));
}

static double product_of_codes(const point *at) {
    const km_type type = at->plan->type;
    return stored(type, decode_fp8(type, along(at, 'M')) * decode_fp8(type, along(at, 'N')));
}

#define CONV(type) "conv_fwd,conv_bwd_data/NWGC/" type, "g=32 c=1 k=1 in=32 filter=1"
#define PLANAR(type) "conv_fwd/NGCW/" type, "g=2 c=1 k=1 in=512 filter=1"
#define GEMM(type) "gemm/NN,TT/" type, "m=1024 n=1 k=1"
#define REDUCE(type) "reduce/*/" type, "shape=1024x1 axes=1"

static const example examples[] = {
    {"fp8_loads_in_conv", CONV("FP8") " out=FP32", every_code, .output = every_code},
    {"fp8_loads_in_gemm", GEMM("FP8") " out=FP32", every_code, .output = every_code},
    {"fp8_loads_in_reduce", REDUCE("FP8") " out=FP32", every_code, .output = every_code},
    {"fp8_round_trip", PLANAR("FP8"), every_code, .output = every_code},
    {"fnuz_loads_in_conv", CONV("FP8_FNUZ") " out=FP32", every_code, .output = every_code},
    {"fnuz_loads_in_gemm", GEMM("FP8_FNUZ") " out=FP32", every_code, .output = every_code},
    {"fnuz_loads_in_reduce", REDUCE("FP8_FNUZ") " out=FP32", every_code, .output = every_code},
    {"fnuz_round_trip", PLANAR("FP8_FNUZ"), every_code, .output = every_code},
    {"fp8_products", "gemm/NN/FP8*", "m=256 n=256 k=1", codes_by_codes, .output = product_of_codes},
    {"fp16_ties_in_conv", CONV("FP32") " out=FP16", hard_values, .output = nearest},
    {"fp16_ties_in_gemm", GEMM("FP32") " out=FP16", hard_values, .output = nearest},
    {"bf16_ties_in_conv", PLANAR("FP32") " out=BF16", hard_values, .output = nearest},
    {"bf16_ties_in_reduce", REDUCE("FP32") " out=BF16", hard_values, .output = nearest},
    {"fp8_ties", CONV("FP32") " out=FP8", hard_values, .output = nearest},
    {"fnuz_ties", CONV("FP32") " out=FP8_FNUZ", hard_values, .output = nearest},
    {"i8_ties", CONV("FP32") " out=I8", hard_values, .output = nearest},
    {"u8_ties", GEMM("FP32") " out=U8", hard_values, .output = nearest},
    {"i32_ties", REDUCE("FP32") " out=I32", hard_values, .output = nearest},
    {"i8_truncation", PLANAR("FP32") " out=I8 round=trunc", hard_values, .output = truncated},
    {"i32_truncation", GEMM("FP32") " out=I32 round=trunc", hard_values, .output = truncated},
    {"zero_point_follows_rounding", CONV("FP32") " out=U8 out_zero=101", hard_values,
     .output = shifted_by_101},
};

// The tests fill and read tensors through these two functions, so their bits are pinned here.
TEST(fp8_codes_have_their_values) {
    for (km_type type = KM_FP8; type <= KM_FP8_FNUZ; type++) {
        for (int code = 0; code < CODES; code++) {
            uint8_t bits = (uint8_t)code;
            double value = decode_fp8(type, code), read = km_element_read(type, &bits, 0);
            assert_true(isnan(value) ? isnan(read) : read == value);
            km_element_write(type, &bits, 0, value);
            assert_true(isnan(value) ? isnan(decode_fp8(type, bits)) : bits == code);
        }
    }
}

int main(int argc, char **argv) {
    if (RUN_TESTS(NULL, NULL) != 0)
        return EXIT_FAILED;
    return run_examples(argc, argv, examples, COUNT_OF(examples));
}
