// The PTX instructions that a warp runs together, with the fragment layouts of the PTX manual.
// There a lane's group is lane / 4, and its place in the group lane % 4.
#include "ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARP = 32 };

static place sums(int lane, int i) {
    return (place){lane / 4 + (i < 2 ? 0 : 8), lane % 4 * 2 + (i & 1)};
}

static place a_of_words(int lane, int i) {
    return (place){lane / 4 + (i == 0 || i == 2 ? 0 : 8), lane % 4 + (i < 2 ? 0 : 4)};
}

static place b_of_words(int lane, int i) {
    return (place){lane % 4 + (i == 0 ? 0 : 4), lane / 4};
}

static place a_of_halves(int lane, int i) {
    bool upper = i < 2 || (i >= 4 && i < 6);
    return (place){lane / 4 + (upper ? 0 : 8), lane % 4 * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

static place b_of_halves(int lane, int i) {
    return (place){lane % 4 * 2 + (i & 1) + (i < 2 ? 0 : 8), lane / 4};
}

static place a_of_bytes(int lane, int i) {
    bool upper = i < 4 || (i >= 8 && i < 12);
    return (place){lane / 4 + (upper ? 0 : 8), lane % 4 * 4 + (i & 3) + (i < 8 ? 0 : 16)};
}

static place b_of_bytes(int lane, int i) {
    return (place){lane % 4 * 4 + (i & 3) + (i < 4 ? 0 : 16), lane / 4};
}

// By an element's bytes. The forms with half the k use the first half of each.
static const matrix_layout layouts[] = {
    [1] = {a_of_bytes, b_of_bytes, sums},
    [2] = {a_of_halves, b_of_halves, sums},
    [4] = {a_of_words, b_of_words, sums},
};

static bool parse_format(const char *name, format *found) {
    static const char *const names[] = {
        [TF32] = "tf32", [F16] = "f16", [BF16] = "bf16", [E4M3] = "e4m3", [S8] = "s8", [U8] = "u8"};
    for (*found = 0; *found < COUNT(names); ++*found)
        if (names[*found] != NULL && strcmp(name, names[*found]) == 0)
            return true;
    return false;
}

bool ptx_parse_mma(ptx *instruction) {
    char depth[3], a[5], b[5];
    matrix_instruction *matrix = &instruction->matrix;
    if (sscanf(instruction->opcode, "mma.sync.aligned.m16n8k%2[0-9].row.col.%*[fs]32.%4[^.].%4[^.]",
               depth, a, b) != 3 ||
        !parse_format(a, &matrix->a) || !parse_format(b, &matrix->b))
        return false;
    matrix->name = instruction->opcode;
    matrix->layout = &layouts[format_bytes(matrix->a)];
    matrix->m = 16, matrix->n = 8, matrix->k = (int)strtol(depth, NULL, 10);
    matrix->a_count = matrix->m * matrix->k / WARP;
    matrix->b_count = matrix->n * matrix->k / WARP;
    matrix->truncates = true;
    return true;
}

void ptx_mma(const ptx *instruction, uint64_t v[]) {
    uint32_t words[PTX_MAX_OPERANDS];
    for (int i = 0; i < instruction->count; i++)
        words[i] = (uint32_t)v[i];
    const matrix_instruction *matrix = &instruction->matrix;
    uint32_t *a = words + 4, *b = a + matrix->a_count * format_bytes(matrix->a) / 4;
    uint32_t *c = words + instruction->count - 4;
    matrix_multiply(matrix, a, b, c);
    for (int i = 0; i < 4; i++)
        v[i] = c[i]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
}

// Lane 8 * j + r names row r of matrix j. Word j of lane l holds two neighbours of row l / 4, or
// with .trans, of column l / 4.
static void load_matrices(const void *what, void *const lanes[]) {
    const ptx *instruction = what;
    require_whole_wave(lanes, instruction->opcode);
    bool turned = strstr(instruction->opcode, ".trans");
    int matrices = instruction->count - 1;
    for (int j = 0; j < matrices; j++)
        for (int r = 0; r < 8; r++) {
            const uint64_t *naming = lanes[8 * j + r];
            const uint16_t *row = shared_at((uint32_t)naming[matrices]);
            shared_check(row, 16, false);
            for (int c = 0; c < 8; c++) {
                int major = turned ? c : r, minor = turned ? r : c, shift = minor % 2 * 16;
                uint64_t *word = (uint64_t *)lanes[4 * major + minor / 2] + j;
                *word = (shift ? *word : 0) | (uint64_t)row[c] << shift;
            }
        }
}

void ptx_load_matrices(const ptx *instruction, uint64_t v[]) {
    wave_meet(load_matrices, instruction, v);
}

// The operands are destination, value, the bits that differ in the other lane's number, clamp and
// mask.
static void shuffle(const void *what, void *const lanes[]) {
    for (int l = 0; l < WARP; l++) {
        uint64_t *v = lanes[l];
        if (v == NULL)
            continue;
        if ((uint32_t)v[4] != UINT32_MAX || v[3] != WARP - 1)
            fault("only shuffles of a whole warp are emulated");
        const uint64_t *source = lanes[l ^ v[2] % WARP];
        v[0] = source != NULL ? source[1] : UINT32_MAX;
    }
}

void ptx_shuffle(const ptx *instruction, uint64_t v[]) {
    wave_meet(shuffle, instruction, v);
}
