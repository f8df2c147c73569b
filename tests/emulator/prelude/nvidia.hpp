// The part of CUDA that NVRTC supplies and kernels use.
#include "common.hpp"

#define EMULATED_STATIC_SHARED_BYTES 0
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// As vectors they move whole, so that their alignment is checked.
typedef unsigned uint2 __attribute__((ext_vector_type(2)));
typedef unsigned uint4 __attribute__((ext_vector_type(4)));

struct emulated_dimensions {
    unsigned x;
};

#define threadIdx (emulated_dimensions{emulated_thread()})
#define blockIdx (emulated_dimensions{emulated_block()})
#define gridDim (emulated_dimensions{emulated_blocks()})
#define __syncthreads emulated_barrier
#define __cvta_generic_to_shared emulated_shared_address
#define __isGlobal(pointer) true
#define __log2f log2f
#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(value) __builtin_bit_cast(unsigned, (float)(value))

extern "C" {
float fmaf(float, float, float), powf(float, float);
float fabsf(float), sqrtf(float), rintf(float), truncf(float), expf(float), expm1f(float);
float exp2f(float), logf(float), log2f(float), log1pf(float), tanhf(float), erfcf(float);

unsigned emulated_shared_address(const void *pointer);
void emulated_ptx(emulated_site *site, const char *text, unsigned long long registers[]);
}

static inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned long long)a * b >> 32;
}

template <class T> static inline unsigned long long emulated_bits(T value) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T> static inline T emulated_like(T, unsigned long long bits) {
    T value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

// translate.c writes an asm statement as these.
#define EMULATED_IN(value) emulated_bits(value),
#define EMULATED_OUT(index, place) place = emulated_like((__typeof__(place))0, registers_[index]);
#define EMULATED_PTX(text, inputs, outputs)                                                        \
    do {                                                                                           \
        static emulated_site site_;                                                                \
        unsigned long long registers_[] = {inputs 0};                                              \
        emulated_ptx(&site_, text, registers_);                                                    \
        outputs                                                                                    \
    } while (0)
