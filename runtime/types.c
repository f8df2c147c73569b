// Element types, and their elements in host memory.
#include <math.h>

#include "base.h"

#define INLINE static inline __attribute__((always_inline))

static const struct type {
    int bytes;
    int fraction_bits, bias; // of floats narrower than FP32
    unsigned largest, nan;   // their codes: the largest magnitude that a store gives, and NaN
} types[KM_TYPE_COUNT] = {
    [KM_FP32] = {4, 0, 0, 0, 0},
    [KM_FP16] = {2, 10, 15, 0x7c00, 0x7e00},
    [KM_BF16] = {2, 7, 127, 0x7f80, 0x7fc0},
    [KM_FP8] = {1, 3, 7, 0x7e, 0x7f},
    [KM_FP8_FNUZ] = {1, 3, 8, 0x7f, 0x80},
    [KM_I8] = {1, 0, 0, 0, 0},
    [KM_U8] = {1, 0, 0, 0, 0},
    [KM_I32] = {4, 0, 0, 0, 0},
};

size_t km_type_size(km_type type) {
    return (unsigned)type < KM_TYPE_COUNT ? (size_t)types[type].bytes : 0;
}

bool km_type_is_integer(km_type type) {
    return type == KM_I8 || type == KM_U8 || type == KM_I32;
}

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

typedef union double_bits {
    double value;
    uint64_t bits;
} double_bits;

static double power_of_two(int exponent) {
    return (double_bits){.bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS}.value;
}

// Stands for llrint, whose call would double the time of a conversion.
static int64_t nearest_integer(double value) {
    return (int64_t)(value + 0x1.8p52 - 0x1.8p52);
}

// A normal number's code is the top of a double's bits, less this.
static uint64_t code_offset(const struct type *type) {
    return (uint64_t)(DOUBLE_BIAS - type->bias) << type->fraction_bits;
}

static double subnormal_step(const struct type *type) {
    return power_of_two(1 - type->bias - type->fraction_bits);
}

INLINE double decode(const struct type *type, unsigned code) {
    unsigned sign = code >> (8 * type->bytes - 1), magnitude = code ^ sign << (8 * type->bytes - 1);
    if (magnitude > type->largest || code == type->nan)
        return NAN;
    double_bits wide = {.bits = (magnitude + code_offset(type))
                                << (DOUBLE_FRACTION_BITS - type->fraction_bits)};
    if (magnitude >> type->fraction_bits == 0)
        wide.value = magnitude * subnormal_step(type);
    if (type->bytes == 2 && magnitude == type->largest)
        wide.value = INFINITY;
    wide.bits |= (uint64_t)sign << 63;
    return wide.value;
}

// Codes rise with magnitude, so a fraction that rounds up carries into the exponent by itself.
INLINE unsigned encode(const struct type *type, double value) {
    if (isnan(value))
        return type->nan;
    double_bits wide = {.value = fabs(value)};
    int dropped = DOUBLE_FRACTION_BITS - type->fraction_bits;
    uint64_t to_even = (UINT64_C(1) << (dropped - 1)) - 1 + (wide.bits >> dropped & 1);
    int64_t code = wide.value < power_of_two(1 - type->bias)
                       ? nearest_integer(wide.value / subnormal_step(type))
                       : (int64_t)(((wide.bits + to_even) >> dropped) - code_offset(type));
    unsigned sign_bit = 1U << (8 * type->bytes - 1);
    bool has_sign = code != 0 || type->nan != sign_bit;
    return (unsigned)km_min(code, type->largest) | sign_bit * (has_sign & (signbit(value) != 0));
}

static int32_t saturate(double value, double low, double high) {
    return isnan(value) ? 0
                        : (int32_t)nearest_integer(value < low    ? low
                                                   : value > high ? high
                                                                  : value);
}

INLINE double read_one(km_type type, const void *elements, int64_t index) {
    switch (type) {
    case KM_FP32:
        return ((const float *)elements)[index];
    case KM_FP16:
    case KM_BF16:
        return decode(&types[type], ((const uint16_t *)elements)[index]);
    case KM_FP8:
    case KM_FP8_FNUZ:
        return decode(&types[type], ((const uint8_t *)elements)[index]);
    case KM_I8:
        return ((const int8_t *)elements)[index];
    case KM_U8:
        return ((const uint8_t *)elements)[index];
    default:
        return ((const int32_t *)elements)[index];
    }
}

INLINE void write_one(km_type type, void *elements, int64_t index, double value) {
    switch (type) {
    case KM_FP32:
        ((float *)elements)[index] = (float)value;
        break;
    case KM_FP16:
    case KM_BF16:
        ((uint16_t *)elements)[index] = (uint16_t)encode(&types[type], value);
        break;
    case KM_FP8:
    case KM_FP8_FNUZ:
        ((uint8_t *)elements)[index] = (uint8_t)encode(&types[type], value);
        break;
    case KM_I8:
        ((int8_t *)elements)[index] = (int8_t)saturate(value, INT8_MIN, INT8_MAX);
        break;
    case KM_U8:
        ((uint8_t *)elements)[index] = (uint8_t)saturate(value, 0, UINT8_MAX);
        break;
    default:
        ((int32_t *)elements)[index] = saturate(value, INT32_MIN, INT32_MAX);
    }
}

double km_element_read(km_type type, const void *elements, int64_t index) {
    return read_one(type, elements, index);
}

void km_element_write(km_type type, void *elements, int64_t index, double value) {
    write_one(type, elements, index, value);
}

// Unrolling gives each type a loop of its own.
void km_elements_read(km_type type, const void *elements, size_t count, double values[]) {
#pragma GCC unroll 8
    for (km_type known = 0; known < KM_TYPE_COUNT; known++)
        for (size_t i = 0; known == type && i < count; i++)
            values[i] = read_one(known, elements, (int64_t)i);
}

void km_elements_write(km_type type, void *elements, size_t count, const double values[]) {
#pragma GCC unroll 8
    for (km_type known = 0; known < KM_TYPE_COUNT; known++)
        for (size_t i = 0; known == type && i < count; i++)
            write_one(known, elements, (int64_t)i, values[i]);
}
