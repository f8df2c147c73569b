// One inline PTX instruction, parsed.
#ifndef PTX_H
#define PTX_H

#include "emulator.h"

enum { PTX_MAX_OPERANDS = 16 };

typedef struct ptx ptx;

// `values` has the operands in the order of the text, destinations first.
typedef void ptx_step(const ptx *instruction, uint64_t values[]);

struct ptx {
    char opcode[80];
    ptx_step *run;
    matrix_instruction matrix; // of an mma
    int count, destinations;
    struct {
        int index; // of the asm statement's operand, or -1
        int64_t constant;
    } operands[PTX_MAX_OPERANDS];
};

// ptx_wave.c: the instructions that a warp runs together.
ptx_step ptx_mma, ptx_load_matrices, ptx_shuffle;
// Fills in `matrix` from the opcode; false if it is no form that is known here.
bool ptx_parse_mma(ptx *instruction);

#endif
