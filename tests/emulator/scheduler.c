// Each thread of a block is a fiber. A wave runs alone until it reaches a barrier, so that the
// waves drift as far apart as they may.
#undef _FORTIFY_SOURCE // its longjmp refuses to change stacks
#include "emulator.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <ucontext.h>

// The odd size keeps the stacks' tops out of each other's cache sets.
enum { STACK_BYTES = 128 * 1024 + 320 };

typedef enum fiber_state { NEW, READY, AT_WAVE, AT_BARRIER, DONE } fiber_state;

typedef struct fiber {
    jmp_buf start, resume;
    fiber_state state;
    wave_operation *operation;
    const void *what;
    void *operands;
} fiber;

thread_state emulated;

static _Alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
static fiber fibers[MAX_THREADS];
static unsigned fibers_made;
static jmp_buf scheduler, on_fault;
static const kernel *running;
static void *const *running_arguments;

bool is_thread_stack(const void *address) {
    return (uintptr_t)address - (uintptr_t)stacks < sizeof stacks;
}

void fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "emulator: block %u, thread %u: ", emulated.block, emulated.thread);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    kernel_print_backtrace(running);
    _longjmp(on_fault, 1);
}

static void fiber_main(void) {
    if (_setjmp(fibers[emulated.thread].start) != 0) {
        running->entry(running_arguments);
        shared_settle();
        fibers[emulated.thread].state = DONE;
    }
    _longjmp(scheduler, 1);
}

// Contexts only start the fibers: switching with them would cost a system call each time.
static void make_fiber(unsigned thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    emulated.thread = thread;
    if (_setjmp(scheduler) == 0)
        setcontext(&context);
}

static void switch_to(unsigned thread) {
    emulated.thread = thread;
    if (_setjmp(scheduler) == 0)
        _longjmp(fibers[thread].state == NEW ? fibers[thread].start : fibers[thread].resume, 1);
}

static void wait_at(fiber_state state) {
    shared_settle();
    fibers[emulated.thread].state = state;
    if (_setjmp(fibers[emulated.thread].resume) == 0)
        _longjmp(scheduler, 1);
}

EXPORT void emulated_barrier(void) {
    wait_at(AT_BARRIER);
}

static void run_wave_operation(const fiber *self) {
    void *lanes[MAX_LANES] = {0};
    unsigned first = emulated.thread / emulated.wave * emulated.wave;
    for (int l = 0; l < emulated.wave && first + l < emulated.threads; l++) {
        fiber *lane = &fibers[first + l];
        if (lane->state == DONE)
            continue;
        if (lane->state != AT_WAVE || lane->operation != self->operation ||
            lane->what != self->what)
            fault("lane %d went elsewhere while its wave ran a collective instruction", l);
        lanes[l] = lane->operands;
        lane->state = READY;
    }
    unsigned thread = emulated.thread;
    emulated.wave_met = ++emulated.now;
    self->operation(self->what, lanes);
    shared_settle();
    emulated.wave_met = ++emulated.now;
    emulated.thread = thread;
}

void wave_meet(wave_operation *operation, const void *what, void *operands) {
    fiber *self = &fibers[emulated.thread];
    self->operation = operation;
    self->what = what;
    self->operands = operands;
    wait_at(AT_WAVE);
    // The first lane to wake does the work, so that a fault's backtrace shows the kernel.
    if (self->state == AT_WAVE)
        run_wave_operation(self);
}

void require_whole_wave(void *const lanes[], const char *instruction) {
    for (int l = 0; l < emulated.wave; l++)
        if (lanes[l] == NULL)
            fault("%s ran without lane %d", instruction, l);
}

// Returns whether any lane stopped at a barrier.
static bool run_wave(unsigned first, unsigned end) {
    bool meeting = true, waiting = false;
    while (meeting) {
        meeting = false;
        for (unsigned thread = first; thread < end; thread++) {
            if (fibers[thread].state > AT_WAVE)
                continue;
            switch_to(thread);
            meeting |= fibers[thread].state == AT_WAVE;
            waiting |= fibers[thread].state == AT_BARRIER;
        }
    }
    return waiting;
}

static void run_block(void) {
    unsigned threads = emulated.threads, wave = emulated.wave;
    for (unsigned thread = 0; thread < threads; thread++)
        fibers[thread].state = NEW;
    emulated.now = 0;
    for (bool waiting = true; waiting;) {
        emulated.block_met = emulated.wave_met = ++emulated.now;
        waiting = false;
        for (unsigned first = 0; first < threads; first += wave) {
            emulated.wave_met = emulated.block_met;
            waiting |= run_wave(first, first + wave < threads ? first + wave : threads);
        }
        for (unsigned thread = 0; thread < threads; thread++)
            if (fibers[thread].state == AT_BARRIER)
                fibers[thread].state = READY;
    }
}

static bool run_blocks(size_t shared_bytes) {
    if (_setjmp(on_fault) != 0)
        return false;
    for (emulated.block = 0; emulated.block < emulated.blocks; emulated.block++) {
        shared_begin_block(shared_bytes);
        run_block();
    }
    return true;
}

bool run_grid(const kernel *kernel, unsigned blocks, unsigned threads, size_t dynamic_shared_bytes,
              void *const arguments[]) {
    static pthread_mutex_t one_grid = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_grid);
    while (fibers_made < threads)
        make_fiber(fibers_made++);
    running = kernel;
    running_arguments = arguments;
    emulated = (thread_state){.threads = threads, .blocks = blocks, .wave = emulated_chip().wave};
    bool finished = run_blocks(kernel->static_shared_bytes + dynamic_shared_bytes);
    pthread_mutex_unlock(&one_grid);
    return finished;
}
