// The CPU back end: shares a step's items among OpenMP's threads, or the caller's.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_SHARES = 64, MEMORY_ALIGNMENT = 256 };

// The end of a share is not worth moving to another core's cache.
#define KEPT_MICROSECONDS 16.0
#define CALL_MICROSECONDS 2.0

// A thread starts on a share of its own, so it meets the same data run after run, and then helps
// with the others, where they have much left.
typedef struct share {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

// Each line that the threads fetch from the caller's cache delays them, so this is kept compact.
typedef struct work {
    _Alignas(64) const km_step *step;
    share *shares; // NULL where they are too short for any help
    char *scratch;
    void *slots[KM_MAX_SLOTS];
} work;

static int64_t items_in(const km_cpu_step *step, double microseconds) {
    return (int64_t)(microseconds * (double)step->items / step->microseconds);
}

static int share_count(const km_step *step) {
    return (int)km_min(step->workers, MAX_SHARES);
}

// Takes a quarter of what is left, so that calls are few and the last ones short.
static bool take(share *from, int64_t grain, int64_t kept, int64_t *begin, int64_t *end) {
    *begin = atomic_load_explicit(&from->next, memory_order_relaxed);
    while (*begin + kept < from->end) {
        *end = km_min(*begin + km_max((from->end - *begin) / 4, grain), from->end);
        if (atomic_compare_exchange_weak_explicit(&from->next, begin, *end, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    }
    return false;
}

static void work_on(void *argument, int worker) {
    const work *all = argument;
    const km_cpu_step *step = &all->step->cpu;
    const int workers = all->step->workers;
    char *scratch = all->scratch ? all->scratch + (size_t)worker * step->scratch_bytes : NULL;
    if (!all->shares) {
        step->task(step->arguments, all->slots, step->items * worker / workers,
                   step->items * (worker + 1) / workers, scratch);
        return;
    }
    const int count = share_count(all->step);
    const int64_t grain = km_max(items_in(step, CALL_MICROSECONDS), 1);
    const int64_t kept = items_in(step, KEPT_MICROSECONDS);
    for (int i = 0; i < count; i++)
        for (int64_t begin, end;
             take(&all->shares[(worker + i) % count], grain, i ? kept : 0, &begin, &end);)
            step->task(step->arguments, all->slots, begin, end, scratch);
}

static void run_in_parallel(const km_device *device, work *all) {
    const km_step *step = all->step;
    share shares[MAX_SHARES]; // only those in use are set
    if (step->cpu.microseconds > KEPT_MICROSECONDS * step->workers) {
        all->shares = shares;
        for (int i = 0, count = share_count(step); i < count; i++) {
            atomic_init(&shares[i].next, step->cpu.items * i / count);
            shares[i].end = step->cpu.items * (i + 1) / count;
        }
    }
    if (device->parallel_for) {
        device->parallel_for(device->parallel_for_user, step->workers, work_on, all);
        return;
    }
#ifdef _OPENMP
    // Always the whole team: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel for num_threads(device->info.units) schedule(static, 1)
#endif
    for (int worker = 0; worker < step->workers; worker++)
        work_on(all, worker);
}

static char *address(km_buffer buffer) {
    return buffer.memory ? (char *)buffer.memory + buffer.offset : NULL;
}

static km_status run(km_device *device, const km_step *step, const km_buffer slots[],
                     void *stream) {
    (void)stream;
    work all; // only the slots in use are set
    all.step = step;
    all.shares = NULL;
    all.scratch = address(slots[KM_SCRATCH_SLOT]);
    for (int i = 0; i < step->slot_count; i++)
        all.slots[i] = address(slots[i]);
    if (step->workers > 1)
        run_in_parallel(device, &all);
    else
        step->cpu.task(step->cpu.arguments, all.slots, 0, step->cpu.items, all.scratch);
    return KM_OK;
}

#ifdef _OPENMP
// A forked child has none of the pool's threads, and libgomp would wait for them for ever.
static void stop_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

static int default_threads(void) {
    static atomic_flag watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watching))
        km_before_fork(stop_threads);
    return omp_get_max_threads();
}
#else
static int default_threads(void) {
    return 1;
}
#endif

static km_status count(int *devices) {
    *devices = 1;
    return KM_OK;
}

static km_status open_cpu(km_device *device, int index) {
    (void)index;
    km_device_info *info = &device->info;
    int threads = default_threads();
    info->units = info->units ? info->units : threads;
#ifndef _OPENMP
    info->units = device->parallel_for ? info->units : 1;
#endif
    info->max_threads = 1;
    info->gigahertz = 3;
    info->bytes_per_second = 20e9 * (double)km_min(info->units, 8);
    info->l1_bytes = 32 << 10;
    info->l2_bytes = 512 << 10;
    snprintf(device->name, sizeof device->name, "CPU");
    km_describe_processor(info, device->name, sizeof device->name);
    const char *isa = getenv("KERNMILL_ISA");
    snprintf(device->arch, sizeof device->arch, "%s", isa ? isa : "");
    return KM_OK;
}

// Windows has no aligned_alloc, so the address to free is kept just before the memory.
static km_status allocate(km_device *device, size_t bytes, void **memory) {
    (void)device;
    char *block = malloc(bytes + sizeof block + MEMORY_ALIGNMENT);
    if (!block)
        return KM_FAIL(KM_NO_MEMORY, "out of memory for %llu bytes", (unsigned long long)bytes);
    char *start = block + sizeof block;
    *memory = start + -(uintptr_t)start % MEMORY_ALIGNMENT;
    ((void **)*memory)[-1] = block;
    return KM_OK;
}

static void release(km_device *device, void *memory) {
    (void)device;
    free(((void **)memory)[-1]);
}

static km_status copy(km_device *device, km_copy_way way, km_buffer to, km_buffer from,
                      size_t bytes) {
    (void)device, (void)way;
    memmove((char *)to.memory + to.offset, (char *)from.memory + from.offset, bytes);
    return KM_OK;
}

const km_backend km_cpu_backend = {
    .count = count,
    .open = open_cpu,
    .run = run,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .time = km_time_on_host,
};
