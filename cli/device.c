// The device and the plans that the options name.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

typedef struct worker {
    pthread_t thread;
    void (*task)(void *argument, int index);
    void *argument;
    int index;
} worker;

static void *run_worker(void *own) {
    const worker *self = own;
    self->task(self->argument, self->index);
    return NULL;
}

// OpenMP's threads spin as they wait. New ones often share a core, where each wait then costs a
// slice of the scheduler's time, and in one run they never get to move apart.
static void run_on_new_threads(void *user, int count, void (*task)(void *argument, int index),
                               void *argument) {
    (void)user;
    worker *workers = allocate((size_t)count, sizeof *workers);
    for (int i = 1; i < count; i++) {
        workers[i] = (worker){.task = task, .argument = argument, .index = i};
        if (pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) != 0)
            die(EXIT_FAILED, "cannot start %d threads; lower --threads", count);
    }
    task(argument, 0);
    for (int i = 1; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
}

km_device *open_device(const options *chosen) {
    km_target target;
    require(km_query_target(chosen->catalog, chosen->query, &target));
    const char *arch = chosen->arch;
    if (target == KM_C && arch && (!strncasecmp(arch, "sm_", 3) || !strncasecmp(arch, "gfx", 3)))
        die(EXIT_BAD_INPUT, "--arch %s is a GPU, so the query's target must be hip or opencl",
            arch);
    km_device_options settings = {.no_cache = chosen->no_cache,
                                  .threads = chosen->threads,
                                  .parallel_for =
                                      chosen->command == RUN ? run_on_new_threads : NULL};
    km_device *device;
    require(arch ? km_device_open_offline(target, arch, &settings, &device)
                 : km_device_open(target, chosen->device, &settings, &device));
    return device;
}

km_status try_plan(const options *chosen, km_device *device, const char *query,
                   const char *problem) {
    km_plan *plan;
    km_status status =
        km_plan_create(chosen->catalog, device, query, problem, &chosen->plan, &plan);
    km_plan_destroy(plan);
    return status;
}

km_plan *create_plan(const options *chosen, km_device *device) {
    km_plan *plan;
    require(km_plan_create(chosen->catalog, device, chosen->query, chosen->problem, &chosen->plan,
                           &plan));
    const char *note = km_plan_describe(plan)->tuning_note;
    if (note)
        fprintf(stderr, "kernmill: %s\n", note);
    return plan;
}
