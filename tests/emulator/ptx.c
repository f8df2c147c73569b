// Inline PTX: its parser, and the instructions that a thread runs alone.
#include "ptx.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static float real(uint64_t bits) {
    return (float)decode(F32, (uint32_t)bits);
}

static format narrow_format(const ptx *instruction) {
    return strstr(instruction->opcode, "bf16")   ? BF16
           : strstr(instruction->opcode, "e4m3") ? E4M3
                                                 : F16;
}

static void nothing(const ptx *instruction, uint64_t v[]) {}

static void split_word(const ptx *instruction, uint64_t v[]) {
    v[0] = (uint16_t)v[2], v[1] = (uint16_t)(v[2] >> 16);
}

static void widen_half(const ptx *instruction, uint64_t v[]) {
    v[0] = encode(F32, (float)decode(F16, (uint32_t)v[1]));
}

static void widen_fp8_pair(const ptx *instruction, uint64_t v[]) {
    v[0] = encode(F16, (float)decode(E4M3, (uint32_t)v[1] >> 8)) << 16 |
           encode(F16, (float)decode(E4M3, (uint32_t)v[1]));
}

static void multiply_halves(const ptx *instruction, uint64_t v[]) {
    v[0] = 0;
    for (int shift = 0; shift < 32; shift += 16) {
        double product =
            decode(F16, (uint32_t)v[1] >> shift) * decode(F16, (uint32_t)v[2] >> shift);
        v[0] |= encode(F16, (float)product) << shift;
    }
}

static void combine_shorts(const ptx *instruction, uint64_t v[]) {
    v[0] = 0;
    for (int shift = 0; shift < 32; shift += 16) {
        int a = (int16_t)(v[1] >> shift), b = (int16_t)(v[2] >> shift);
        v[0] |= (uint64_t)(uint16_t)(instruction->opcode[0] == 'a' ? a + b
                                     : a > b                       ? a
                                                                   : b)
                << shift;
    }
}

// Of a pair, the first source goes to the upper half.
static void narrow(const ptx *instruction, uint64_t v[]) {
    format to = narrow_format(instruction);
    v[0] = 0;
    for (int i = 1; i < instruction->count; i++)
        v[0] = v[0] << 8 * format_bytes(to) | encode(to, real(v[i]));
}

static void round_to_whole(const ptx *instruction, uint64_t v[]) {
    double whole = strstr(instruction->opcode, "rzi") ? truncf(real(v[1])) : rintf(real(v[1]));
    v[0] = isnan(whole) ? 0 : (uint32_t)(int32_t)fmin(fmax(whole, INT32_MIN), INT32_MAX);
}

static void pack_bytes(const ptx *instruction, uint64_t v[]) {
    double low = strstr(instruction->opcode, ".s8") ? -128 : 0;
    v[0] = v[3];
    for (int i = 1; i <= 2; i++)
        v[0] = v[0] << 8 | (uint8_t)(int)fmin(fmax((int32_t)v[i], low), low + 255);
}

static void round_to_tf32(const ptx *instruction, uint64_t v[]) {
    bool stays_even = strstr(instruction->opcode, ".rn.") && !(v[1] & 0x2000);
    v[0] = isnan(real(v[1])) ? 0x7fffe000 : (v[1] + 0x1000 - stays_even) & 0xffffe000;
}

static void extreme_or_nan(const ptx *instruction, uint64_t v[]) {
    float a = real(v[1]), b = real(v[2]);
    float extreme = instruction->opcode[1] == 'a' ? fmaxf(a, b) : fminf(a, b);
    v[0] = isnan(a) || isnan(b) ? 0x7fffffff : encode(F32, extreme);
}

static void dot_bytes(const ptx *instruction, uint64_t v[]) {
    format a = instruction->opcode[strlen("dp4a.")] == 's' ? S8 : U8;
    format b = instruction->opcode[strlen("dp4a.s32.")] == 's' ? S8 : U8;
    v[0] = v[3];
    for (int shift = 0; shift < 32; shift += 8)
        v[0] += (int)(decode(a, (uint32_t)v[1] >> shift) * decode(b, (uint32_t)v[2] >> shift));
}

static void permute_bytes(const ptx *instruction, uint64_t v[]) {
    uint64_t bytes = v[2] << 32 | (uint32_t)v[1];
    v[0] = 0;
    for (int i = 0; i < 4; i++) {
        uint64_t choice = v[3] >> 4 * i, byte = bytes >> 8 * (choice & 7) & 0xff;
        v[0] |= (choice & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
}

static void start_copy(const ptx *instruction, uint64_t v[]) {
    const void *from = (const void *)(uintptr_t)v[1]; // NOLINT(performance-no-int-to-ptr)
    size_t bytes = v[2], given = instruction->count > 3 ? (uint32_t)v[3] : bytes;
    if (given > bytes || (given > 0 && v[1] % bytes != 0))
        fault("cp.async takes %zu of %zu bytes from %p", given, bytes, from);
    if (given > 0 && !global_holds(from, given))
        fault("cp.async reads %zu bytes at %p, outside every allocation", given, from);
    uint8_t data[16] = {0};
    if (given > 0)
        memcpy(data, from, given);
    shared_start_copy(shared_at((uint32_t)v[0]), data, bytes);
}

static void close_copies(const ptx *instruction, uint64_t v[]) {
    shared_close_copies();
}

static void await_copies(const ptx *instruction, uint64_t v[]) {
    shared_await_copies((unsigned)v[0]);
}

static const struct {
    const char *prefix;
    int least_sm;
    ptx_step *run;
} steps[] = {
    {"mov.b32", 0, split_word},
    {"cvt.f32.f16", 0, widen_half},
    {"cvt.rn.f16x2.e4m3x2", 89, widen_fp8_pair},
    {"cvt.rn.f16.f32", 0, narrow},
    {"cvt.rn.bf16.f32", 80, narrow},
    {"cvt.rn.f16x2.f32", 80, narrow},
    {"cvt.rn.bf16x2.f32", 80, narrow},
    {"cvt.rn.satfinite.e4m3x2.f32", 89, narrow},
    {"cvt.rni.s32.f32", 0, round_to_whole},
    {"cvt.rzi.s32.f32", 0, round_to_whole},
    {"cvt.pack.sat.", 75, pack_bytes},
    {"cvt.rna.tf32.f32", 80, round_to_tf32},
    {"cvt.rn.tf32.f32", 90, round_to_tf32},
    {"max.NaN.f32", 80, extreme_or_nan},
    {"min.NaN.f32", 80, extreme_or_nan},
    {"mul.rn.f16x2", 53, multiply_halves},
    {"add.s16x2", 90, combine_shorts},
    {"max.s16x2", 90, combine_shorts},
    {"dp4a.", 61, dot_bytes},
    {"prmt.b32", 0, permute_bytes},
    {"cp.async.ca.shared", 80, start_copy},
    {"cp.async.cg.shared", 80, start_copy},
    {"cp.async.commit_group", 80, close_copies},
    {"cp.async.wait_group", 80, await_copies},
    {"griddepcontrol.", 90, nothing},
    {"prefetch.global.L2", 0, nothing},
    {"shfl.sync.bfly.", 0, ptx_shuffle},
    {"ldmatrix.sync.aligned.m8n8.", 75, ptx_load_matrices},
    {"mma.sync.aligned.", 80, ptx_mma},
};

// Operands are %N, a number, or %N+number, in any brackets and braces.
static void parse_operands(ptx *instruction, const char *text) {
    text += strspn(text, " \t\n");
    bool writes = *text == '%' || *text == '{', grouped = *text == '{';
    for (char *end; *(text += strspn(text, " \t\n,[]{")) != ';' && *text != '\0'; text = end) {
        int index = *text == '%' ? (int)strtol(text + 1, &end, 10) : -1;
        const char *number = index < 0 ? text : end + strspn(end, " +");
        int64_t constant = strtoll(number, &end, 0);
        if (end == text || instruction->count == PTX_MAX_OPERANDS)
            fault("cannot read the operands of %s at '%s'", instruction->opcode, text);
        instruction->operands[instruction->count].index = index;
        instruction->operands[instruction->count++].constant = constant;
        instruction->destinations += writes;
        writes &= grouped && *end != '}';
        end += *end == '}';
    }
}

static void parse(ptx *instruction, const char *text) {
    size_t length = strcspn(text, " \t\n;");
    *instruction = (ptx){0};
    strncat(instruction->opcode, text, length < 79 ? length : 79);
    ptx_step *run = length == 0 ? nothing : NULL;
    for (size_t i = 0; i < COUNT(steps); i++)
        if (strncmp(text, steps[i].prefix, strlen(steps[i].prefix)) == 0 &&
            emulated_chip().sm >= steps[i].least_sm)
            run = steps[i].run;
    if (run == NULL || (run == ptx_mma && !ptx_parse_mma(instruction)))
        fault("%s is not emulated on %s", instruction->opcode, emulated_chip().arch);
    parse_operands(instruction, text + length);
    instruction->run = run;
}

// `site` is zeroed room that belongs to the asm statement, so that it is parsed once.
EXPORT void emulated_ptx(ptx *site, const char *text, uint64_t registers[]) {
    _Static_assert(sizeof *site <= 512, "the prelude's sites are too small");
    if (site->run == NULL)
        parse(site, text);
    uint64_t values[PTX_MAX_OPERANDS];
    for (int i = 0; i < site->count; i++) {
        int index = site->operands[i].index;
        values[i] = (index < 0 ? 0 : registers[index]) + site->operands[i].constant;
    }
    site->run(site, values);
    for (int i = 0; i < site->destinations && site->operands[i].index >= 0; i++)
        registers[site->operands[i].index] = values[i];
}
