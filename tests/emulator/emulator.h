// The wave emulator's parts, as they see one another. docs/amd.md describes the whole.
#ifndef EMULATOR_H
#define EMULATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { MAX_THREADS = 1024, MAX_LANES = 64, MAX_SHARED_BYTES = 228 * 1024, POISON = 0xff };

// ---- chip.c: the chip that $KERNMILL_EMULATE names

typedef struct chip {
    const char *arch; // with any :xnack suffix
    int sm;           // NVIDIA's compute capability, as 80; 0 on AMD
    int wave, units;
    size_t block_shared_bytes, unit_shared_bytes;
} chip;

// Its `arch` is NULL where the variable is not set.
chip emulated_chip(void);

// ---- compile.c, module.c: HIP source to host code

// Gives a shared object, or NULL. Both it and the log are the caller's to free.
EXPORT char *compile(const char *source, const char *arch, size_t *bytes, char **log);
// Turns inline PTX into calls of emulated_ptx and shared arrays into the emulator's own.
char *translate(const char *source);

typedef struct kernel {
    void (*entry)(void *const arguments[]);
    const size_t *argument_bytes; // ending in 0
    size_t static_shared_bytes, max_dynamic_shared_bytes;
    int max_threads;
    void *library;
    int file;
} kernel;

EXPORT kernel *kernel_load(const void *image);
bool kernel_is_named(const kernel *kernel, const char *name);
EXPORT void kernel_unload(kernel *kernel);
// Prints the source lines of the kernel's calls that led here.
void kernel_print_backtrace(const kernel *kernel);

// ---- scheduler.c: blocks, threads and where they meet

// Runs a whole grid. A fault is printed, and gives false.
EXPORT bool run_grid(const kernel *kernel, unsigned blocks, unsigned threads,
                     size_t dynamic_shared_bytes, void *const arguments[]);
_Noreturn void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct thread_state {
    unsigned thread, block, threads, blocks; // the kernel's prelude reads these four
    int wave;
    // A clock ticks at each meeting: what came before these times is visible to the thread.
    uint32_t now, block_met, wave_met;
} thread_state;

EXPORT extern thread_state emulated;

bool is_thread_stack(const void *address);

// lanes[l] is what lane l brought, or NULL if it has left the kernel or never existed.
typedef void wave_operation(const void *what, void *const lanes[]);
// Waits for the rest of the wave, and runs the operation once for all of it.
void wave_meet(wave_operation *operation, const void *what, void *operands);
void require_whole_wave(void *const lanes[], const char *instruction);

// ---- global.c, shared.c: memory, and the checks on each access

EXPORT void *global_allocate(size_t bytes);
EXPORT bool global_free(void *memory);
bool global_holds(const void *address, size_t bytes);
void global_check(const void *address, size_t bytes, const char *verb);

void shared_begin_block(size_t bytes);
bool is_near_shared(const void *address);
void *shared_at(uint32_t address);
void shared_check(const void *address, size_t bytes, bool write);
// Judges a store that shared_check let through on condition that it changes nothing.
void shared_settle(void);
// NVIDIA's asynchronous copies, which arrive at the last moment allowed.
void shared_start_copy(void *to, const uint8_t data[16], size_t bytes);
void shared_close_copies(void);
void shared_await_copies(unsigned batches_left);

// ---- numbers.c

typedef enum format { F32, TF32, F16, BF16, E4M3, E4M3_FNUZ, S8, U8 } format;

int format_bytes(format format);
double decode(format format, uint32_t bits);
// Rounds to nearest even. The 8-bit floats saturate.
uint32_t encode(format format, float value);

// ---- matrix.c: sums += A * B over a whole wave

typedef struct place {
    int row, column;
} place;

typedef struct matrix_layout {
    place (*a)(int lane, int element); // row and k
    place (*b)(int lane, int element); // k and column
    place (*sums)(int lane, int element);
} matrix_layout;

typedef struct matrix_instruction {
    const char *name;
    const matrix_layout *layout;
    int m, n, k, a_count, b_count;
    format a, b;
    bool truncates, flushes; // the sums toward zero; subnormal inputs to zero
} matrix_instruction;

void matrix_multiply(const matrix_instruction *instruction, const void *a, const void *b,
                     void *sums);

#endif
