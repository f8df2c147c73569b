// Clang's AMD builtins, each only on the chips that have it.
#include "common.hpp"

#define EMULATED_STATIC_SHARED_BYTES KM_SHARED_BYTES

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define EMULATED_CDNA
#endif

extern "C" {
void emulated_amd_matrix(emulated_site *site, const char *name, bool a_signed, const void *a,
                         bool b_signed, const void *b, void *sums);
unsigned emulated_amd_permute(unsigned address, unsigned value);
const void *emulated_arguments();
bool emulated_amd_in_range(unsigned size, unsigned offset, unsigned bytes);
}

template <class T, int count> using emulated_vector = T __attribute__((ext_vector_type(count)));

#define amdgpu_flat_work_group_size(...) used
#define __builtin_amdgcn_workitem_id_x emulated_thread
#define __builtin_amdgcn_workgroup_id_x emulated_block
#define __builtin_amdgcn_grid_size_x() (emulated_blocks() * KM_THREADS)
#define __builtin_amdgcn_kernarg_segment_ptr emulated_arguments
#define __builtin_amdgcn_s_barrier emulated_barrier
#define __builtin_amdgcn_sched_barrier(mask)
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_ds_bpermute emulated_amd_permute

static inline unsigned __builtin_amdgcn_perm(unsigned high, unsigned low, unsigned choice) {
    if (choice & 0xf8f8f8f8)
        emulated_refuse("permutes of signs and constants are not emulated");
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned chosen = 0;
    for (int shift = 0; shift < 32; shift += 8)
        chosen |= (bytes >> 8 * (choice >> shift & 7) & 0xff) << shift;
    return chosen;
}

// AMD's only inline assembly is empty.
#define EMULATED_PTX(text, inputs, outputs) static_assert(sizeof(text) == 1)

// ---- Matrix instructions

#define EMULATED_MATRIX(name, a_signed, b_signed)                                                  \
    static emulated_site sites[2][2];                                                              \
    emulated_amd_matrix(&sites[a_signed][b_signed], #name, a_signed, &a, b_signed, &b, &c);        \
    return c

#define EMULATED_MFMA(name, Sum, ...)                                                              \
    static inline emulated_vector<Sum, 4> __builtin_amdgcn_##name(                                 \
        __VA_ARGS__ a, __VA_ARGS__ b, emulated_vector<Sum, 4> c, int cbsz, int abid, int blgp) {   \
        if (cbsz | abid | blgp)                                                                    \
            emulated_refuse("MFMA broadcasts are not emulated");                                   \
        EMULATED_MATRIX(name, true, true);                                                         \
    }

#define EMULATED_WMMA(name, T, count)                                                              \
    static inline emulated_vector<float, 8> __builtin_amdgcn_##name(                               \
        emulated_vector<T, count> a, emulated_vector<T, count> b, emulated_vector<float, 8> c) {   \
        EMULATED_MATRIX(name, true, true);                                                         \
    }

#define EMULATED_INTEGER_WMMA(name, count)                                                         \
    static inline emulated_vector<int, 8> __builtin_amdgcn_##name(                                 \
        bool a_signed, emulated_vector<int, count> a, bool b_signed,                               \
        emulated_vector<int, count> b, emulated_vector<int, 8> c, bool clamp) {                    \
        if (clamp)                                                                                 \
            emulated_refuse("saturating sums are not emulated");                                   \
        EMULATED_MATRIX(name, a_signed, b_signed);                                                 \
    }

#ifdef EMULATED_CDNA
EMULATED_MFMA(mfma_f32_16x16x4f32, float, float)
EMULATED_MFMA(mfma_f32_16x16x16f16, float, emulated_vector<_Float16, 4>)
EMULATED_MFMA(mfma_f32_16x16x16bf16_1k, float, emulated_vector<short, 4>)
#endif
#ifdef __gfx90a__
EMULATED_MFMA(mfma_i32_16x16x16i8, int, int)
#endif
#if defined(__gfx942__) || defined(__gfx950__)
EMULATED_MFMA(mfma_i32_16x16x32_i8, int, long long)
EMULATED_MFMA(mfma_f32_16x16x32_fp8_fp8, float, long long)
#endif
#ifdef __gfx950__
EMULATED_MFMA(mfma_f32_16x16x32_f16, float, emulated_vector<_Float16, 8>)
EMULATED_MFMA(mfma_f32_16x16x32_bf16, float, emulated_vector<__bf16, 8>)
EMULATED_MFMA(mfma_i32_16x16x64_i8, int, emulated_vector<int, 4>)

template <class... Controls>
static inline emulated_vector<float, 4>
__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(emulated_vector<int, 8> a, emulated_vector<int, 8> b,
                                                 emulated_vector<float, 4> c, Controls... controls) {
    if ((controls | ...))
        emulated_refuse("scales and formats other than E4M3 are not emulated");
    EMULATED_MATRIX(mfma_scale_f32_16x16x128_f8f6f4, true, true);
}
#endif
#ifdef __GFX11__
EMULATED_WMMA(wmma_f32_16x16x16_f16_w32, _Float16, 16)
EMULATED_WMMA(wmma_f32_16x16x16_bf16_w32, short, 16)
EMULATED_INTEGER_WMMA(wmma_i32_16x16x16_iu8_w32, 4)
#endif
#ifdef __GFX12__
EMULATED_WMMA(wmma_f32_16x16x16_f16_w32_gfx12, _Float16, 8)
EMULATED_WMMA(wmma_f32_16x16x16_bf16_w32_gfx12, short, 8)
EMULATED_INTEGER_WMMA(wmma_i32_16x16x16_iu8_w32_gfx12, 2)
EMULATED_WMMA(wmma_f32_16x16x16_fp8_fp8_w32_gfx12, int, 2)
#endif

// ---- Dot products

static inline int emulated_dot4(bool a_signed, int a, bool b_signed, int b, unsigned c,
                                bool clamp) {
    if (clamp)
        emulated_refuse("saturating sums are not emulated");
    for (int shift = 0; shift < 32; shift += 8)
        c += (a_signed ? (signed char)(a >> shift) : (unsigned char)(a >> shift)) *
             (b_signed ? (signed char)(b >> shift) : (unsigned char)(b >> shift));
    return c;
}

static inline float emulated_dot_input(float half) {
#ifdef __gfx90a__
    if (__builtin_fabsf(half) < 0x1p-14f)
        return 0;
#endif
    return half;
}

#if defined(__GFX11__) || defined(__GFX12__)
#define __builtin_amdgcn_sudot4 emulated_dot4
#elif defined(EMULATED_CDNA) || defined(__gfx1030__)
#define __builtin_amdgcn_sdot4(a, b, c, clamp) emulated_dot4(true, a, true, b, c, clamp)
#endif

#if defined(EMULATED_CDNA) || defined(__gfx1030__) || defined(__GFX11__) || defined(__GFX12__)
static inline float __builtin_amdgcn_fdot2(emulated_vector<_Float16, 2> a,
                                           emulated_vector<_Float16, 2> b, float c, bool) {
    return (double)c + emulated_dot_input(a.x) * emulated_dot_input(b.x) +
           emulated_dot_input(a.y) * emulated_dot_input(b.y);
}
#endif

// ---- Buffers

#define __has_builtin(name) 1

struct __amdgpu_buffer_rsrc_t {
    char *base;
    unsigned size;
};

static inline __amdgpu_buffer_rsrc_t __builtin_amdgcn_make_buffer_rsrc(void *base, short stride,
                                                                       long long size, int flags) {
#if defined(__GFX9__)
    bool checks_bytes = flags == 0x00020000 || flags == 0x00027000;
#elif defined(__GFX10__)
    bool checks_bytes = flags == 0x31014000 || flags == 0x31027000;
#else
    bool checks_bytes = flags == 0x31004000 || flags == 0x31027000;
#endif
    if (stride != 0 || size >> 32 || !checks_bytes)
        emulated_refuse("this buffer descriptor does not check bytes on this chip");
    return {(char *)base, (unsigned)size};
}

#define EMULATED_BUFFER(bits, ...)                                                                 \
    static inline __VA_ARGS__ __builtin_amdgcn_raw_buffer_load_b##bits(                            \
        __amdgpu_buffer_rsrc_t buffer, unsigned offset, int scalar_offset, int) {                  \
        if (scalar_offset != 0)                                                                    \
            emulated_refuse("chips differ on whether the scalar offset is checked");               \
        if (!emulated_amd_in_range(buffer.size, offset, bits / 8))                                 \
            return 0;                                                                              \
        return *(__VA_ARGS__ *)(buffer.base + offset);                                             \
    }                                                                                              \
    static inline void __builtin_amdgcn_raw_buffer_store_b##bits(                                  \
        __VA_ARGS__ value, __amdgpu_buffer_rsrc_t buffer, unsigned offset, int scalar_offset,      \
        int) {                                                                                     \
        if (scalar_offset != 0)                                                                    \
            emulated_refuse("chips differ on whether the scalar offset is checked");               \
        if (emulated_amd_in_range(buffer.size, offset, bits / 8))                                  \
            *(__VA_ARGS__ *)(buffer.base + offset) = value;                                        \
    }

EMULATED_BUFFER(8, unsigned char)
EMULATED_BUFFER(16, unsigned short)
EMULATED_BUFFER(32, unsigned)
EMULATED_BUFFER(64, emulated_vector<unsigned, 2>)
EMULATED_BUFFER(128, emulated_vector<unsigned, 4>)
