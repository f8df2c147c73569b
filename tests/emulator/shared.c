// A block's shared memory: poisoned at first, and checked for bounds, alignment and races.
#include "emulator.h"

#include <stdlib.h>
#include <string.h>

enum { MANY = -1, FIRST_ADDRESS = 1024 };

// Who last touched a byte, and when.
typedef struct touch {
    int16_t thread, wave; // either may be MANY, for reads
    uint32_t time;
} touch;

typedef struct copy {
    void *to;
    uint8_t data[16];
    unsigned bytes, batch;
} copy;

typedef struct copy_queue {
    copy *copies;
    size_t count, room;
    unsigned open_batch;
} copy_queue;

// Every kernel declares its array under this name, which translate.c makes external.
EXPORT _Alignas(1024) uint8_t shared[MAX_SHARED_BYTES];
static size_t shared_bytes;
static touch reads[MAX_SHARED_BYTES], writes[MAX_SHARED_BYTES];
static copy_queue queues[MAX_THREADS];

// A store that raced. Threads may store what is already there, so it is judged once it is done.
static struct {
    uint8_t before[16];
    size_t offset;
    unsigned mask; // of the bytes that raced
    int rival;
} suspect;

void shared_begin_block(size_t bytes) {
    shared_bytes = bytes;
    memset(shared, POISON, bytes);
    memset(reads, 0, bytes * sizeof(touch));
    memset(writes, 0, bytes * sizeof(touch));
    for (unsigned thread = 0; thread < emulated.threads; thread++)
        queues[thread].count = 0;
    suspect.mask = 0;
}

bool is_near_shared(const void *address) {
    return (uintptr_t)address - (uintptr_t)shared < MAX_SHARED_BYTES;
}

EXPORT uint32_t emulated_shared_address(const void *pointer) {
    return (uint32_t)((uintptr_t)pointer - (uintptr_t)shared + FIRST_ADDRESS);
}

void *shared_at(uint32_t address) {
    if (address - FIRST_ADDRESS >= shared_bytes)
        fault("byte %d is outside the %zu of shared memory", (int)address - FIRST_ADDRESS,
              shared_bytes);
    return shared + (address - FIRST_ADDRESS);
}

static bool is_visible(touch earlier, touch own) {
    return earlier.time < emulated.block_met || earlier.thread == own.thread ||
           (earlier.wave == own.wave && earlier.time < emulated.wave_met);
}

void shared_settle(void) {
    for (size_t i = 0; suspect.mask != 0; i++, suspect.mask >>= 1)
        if ((suspect.mask & 1) && shared[suspect.offset + i] != suspect.before[i])
            fault("overwrote shared byte %zu, which thread %d (-1: several) uses with no barrier "
                  "between",
                  suspect.offset + i, suspect.rival);
}

static void check_read(size_t offset, size_t bytes, touch own) {
    for (size_t at = offset; at < offset + bytes; at++) {
        if (!is_visible(writes[at], own))
            fault("reads shared byte %zu, which thread %d writes with no barrier between", at,
                  writes[at].thread);
        touch readers = own;
        if (!is_visible(reads[at], own)) {
            readers.thread = MANY;
            if (reads[at].wave != own.wave)
                readers.wave = MANY;
        }
        reads[at] = readers;
    }
}

static void check_write(size_t offset, size_t bytes, touch own) {
    for (size_t i = 0, at = offset; i < bytes; i++, at++) {
        touch rival = is_visible(writes[at], own) ? reads[at] : writes[at];
        if (!is_visible(rival, own)) {
            suspect.before[i] = shared[at];
            suspect.offset = offset;
            suspect.mask |= 1U << i;
            suspect.rival = rival.thread;
        }
        writes[at] = own;
    }
}

void shared_check(const void *address, size_t bytes, bool write) {
    shared_settle();
    size_t offset = (uintptr_t)address - (uintptr_t)shared;
    if (offset + bytes > shared_bytes || offset % bytes != 0)
        fault("%s %zu bytes at %zu, misaligned or outside the %zu of shared memory",
              write ? "writes" : "reads", bytes, offset, shared_bytes);
    touch own = {(int16_t)emulated.thread, (int16_t)(emulated.thread / emulated.wave),
                 emulated.now};
    if (write)
        check_write(offset, bytes, own);
    else
        check_read(offset, bytes, own);
}

void shared_start_copy(void *to, const uint8_t data[16], size_t bytes) {
    copy_queue *queue = &queues[emulated.thread];
    if (queue->count == queue->room) {
        queue->room = 2 * queue->room + 16;
        copy *grown = realloc(queue->copies, queue->room * sizeof(copy));
        if (grown == NULL)
            abort();
        queue->copies = grown;
    }
    copy *added = &queue->copies[queue->count++];
    *added = (copy){.to = to, .bytes = (unsigned)bytes, .batch = queue->open_batch};
    memcpy(added->data, data, bytes);
    shared_check(to, bytes, true);
    if (memcmp(to, data, bytes) != 0)
        memset(to, POISON, bytes);
}

void shared_close_copies(void) {
    queues[emulated.thread].open_batch++;
}

void shared_await_copies(unsigned batches_left) {
    copy_queue *queue = &queues[emulated.thread];
    size_t done = 0;
    for (; done < queue->count; done++) {
        const copy *arriving = &queue->copies[done];
        if (queue->open_batch - arriving->batch <= batches_left)
            break;
        shared_check(arriving->to, arriving->bytes, true);
        // Only a read can be too early: two threads may well copy the same run.
        if (reads[suspect.offset].time < emulated.block_met)
            suspect.mask = 0;
        memcpy(arriving->to, arriving->data, arriving->bytes);
    }
    queue->count -= done;
    if (done > 0)
        memmove(queue->copies, queue->copies + done, queue->count * sizeof(copy));
}
