// The element formats, from their definitions.
#include "emulator.h"

#include <math.h>
#include <string.h>

typedef struct small_float {
    int exponent_bits, fraction_bits, bias;
    uint32_t largest, overflow, nan; // codes
} small_float;

static const small_float small_floats[] = {
    [F16] = {5, 10, 15, 0x7bff, 0x7c00, 0x7fff},
    [BF16] = {8, 7, 127, 0x7f7f, 0x7f80, 0x7fff},
    [E4M3] = {4, 3, 7, 0x7e, 0x7e, 0x7f},
    [E4M3_FNUZ] = {4, 3, 8, 0x7f, 0x7f, 0x80},
};

int format_bytes(format format) {
    return format <= TF32 ? 4 : format <= BF16 ? 2 : 1;
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double decode_small(const small_float *f, uint32_t bits) {
    uint32_t sign = 1U << (f->exponent_bits + f->fraction_bits), one = 1U << f->fraction_bits;
    uint32_t size = bits & (sign - 1);
    if ((bits & (2 * sign - 1)) == f->nan || size > f->overflow)
        return NAN;
    int exponent = (int)(size >> f->fraction_bits);
    double value = exponent == 0 ? 2 * size : one + size % one;
    value *= size > f->largest ? INFINITY : power_of_two(exponent - f->bias - f->fraction_bits);
    return bits & sign ? -value : value;
}

double decode(format format, uint32_t bits) {
    if (format == S8 || format == U8)
        return format == S8 ? (int8_t)bits : (uint8_t)bits;
    if (format != F32 && format != TF32)
        return decode_small(&small_floats[format], bits);
    bits &= format == TF32 ? 0xffffe000 : 0xffffffff;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t encode_small(const small_float *f, float value) {
    if (isnan(value))
        return f->nan;
    uint32_t sign = 1U << (f->exponent_bits + f->fraction_bits), code = f->overflow;
    if (isfinite(value)) {
        int lowest = 1 - f->bias, exponent = value == 0 ? lowest : ilogbf(value);
        exponent = exponent < lowest ? lowest : exponent;
        double steps = rint(fabsf(value) * power_of_two(f->fraction_bits - exponent));
        code = ((uint32_t)(exponent - lowest) << f->fraction_bits) + (uint32_t)steps;
        code = code > f->largest ? f->overflow : code;
    }
    return signbit(value) && (sign | code) != f->nan ? sign | code : code;
}

uint32_t encode(format format, float value) {
    if (format != F32)
        return encode_small(&small_floats[format], value);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
