// The CPU back end: shares a step's items among OpenMP's threads, or the caller's.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_SHARES = 64, MEMORY_ALIGNMENT = 256 };

// A thread starts on a share of its own, so it meets the same data run after run, and then helps
// with the others, where they have much left.
typedef struct share {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct work {
    share shares[MAX_SHARES];
    int share_count;
    int64_t grain; // the fewest items that are worth a call
    int64_t kept;  // the last of a share, which are not worth moving to another core's cache
    const km_cpu_step *step;
    void *const *slots;
    char *scratch;
} work;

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
    work *all = argument;
    const km_cpu_step *step = all->step;
    char *scratch = all->scratch ? all->scratch + (size_t)worker * step->scratch_bytes : NULL;
    for (int i = 0; i < all->share_count; i++)
        for (int64_t begin, end; take(&all->shares[(worker + i) % all->share_count], all->grain,
                                      i ? all->kept : 0, &begin, &end);)
            step->task(step->arguments, all->slots, begin, end, scratch);
}

static void run_in_parallel(const km_device *device, const km_step *step, void *const slots[],
                            char *scratch) {
    work all; // only the shares in use are set
    int64_t items = step->cpu.items;
    all.share_count = (int)km_min(step->workers, MAX_SHARES);
    all.grain = km_max((int64_t)(2.0 * (double)items / step->cpu.microseconds), 1);
    all.kept = (int64_t)(16.0 * (double)items / step->cpu.microseconds);
    all.step = &step->cpu;
    all.slots = slots;
    all.scratch = scratch;
    for (int i = 0; i < all.share_count; i++) {
        atomic_init(&all.shares[i].next, items * i / all.share_count);
        all.shares[i].end = items * (i + 1) / all.share_count;
    }
    if (device->parallel_for) {
        device->parallel_for(device->parallel_for_user, step->workers, work_on, &all);
        return;
    }
#ifdef _OPENMP
    // Always the whole team: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel for num_threads(device->info.units) schedule(static, 1)
#endif
    for (int worker = 0; worker < step->workers; worker++)
        work_on(&all, worker);
}

static char *address(km_buffer buffer) {
    return buffer.memory ? (char *)buffer.memory + buffer.offset : NULL;
}

static km_status run(km_device *device, const km_step *step, const km_buffer slots[],
                     void *stream) {
    (void)stream;
    void *pointers[KM_MAX_SLOTS];
    for (int i = 0; i < step->slot_count; i++)
        pointers[i] = address(slots[i]);
    char *scratch = address(slots[KM_SCRATCH_SLOT]);
    if (step->workers > 1)
        run_in_parallel(device, step, pointers, scratch);
    else
        step->cpu.task(step->cpu.arguments, pointers, 0, step->cpu.items, scratch);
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
