// Gives each step of a GPU plan its kernel, all at once.
#include <stdio.h>

#include "plan.h"

km_status km_plan_add_source(km_plan *plan) {
    km_lock(&plan->preparing);
    km_status status = km_steps_add_source(&plan->steps);
    if (status == KM_OK && plan->unaligned)
        status = km_steps_add_source(plan->unaligned);
    km_unlock(&plan->preparing);
    return status;
}

typedef struct preparation {
    km_plan *plan;
    km_step *steps[KM_MAX_CONCURRENT];
    km_mutex lock;
    km_status status;
    char message[KM_ERROR_BYTES];
} preparation;

static void prepare_step(void *argument, int index) {
    preparation *all = argument;
    km_plan *plan = all->plan;
    km_step *step = all->steps[index];
    km_status status = step->module
                           ? KM_OK
                           : plan->device->backend->loader->acquire(plan->device, plan->job.catalog,
                                                                    step, !plan->never_compile);
    km_lock(&all->lock);
    if (status != KM_OK && all->status == KM_OK) {
        all->status = status;
        snprintf(all->message, sizeof all->message, "%s", km_last_error());
    }
    km_unlock(&all->lock);
}

km_status km_plan_prepare(km_plan *plan) {
    if (!plan)
        return KM_REJECT("the plan is NULL");
    if (plan->prepared)
        return KM_OK;
    KM_TRY(km_plan_add_source(plan));
    preparation all = {.plan = plan, .lock = KM_MUTEX_INIT};
    km_lock(&plan->preparing);
    km_run_concurrently(km_plan_steps(plan, all.steps), prepare_step, &all);
    plan->prepared = all.status == KM_OK;
    km_unlock(&plan->preparing);
    if (all.status != KM_OK) {
        km_set_error("%s", "");
        km_append_error(all.message);
    }
    return all.status;
}

km_status km_plan_binaries(const km_plan *plan, void (*visit)(const km_binary *binary, void *user),
                           void *user) {
    if (!plan->prepared || !plan->device->offline || plan->device->info.target != KM_HIP)
        return KM_REJECT("only a plan prepared on an offline hip device has binaries");
    km_step *steps[KM_MAX_CONCURRENT];
    for (int i = 0, count = km_plan_steps(plan, steps); i < count; i++) {
        const km_module *module = steps[i]->module;
        const uint64_t *hash = module->source_hash.words;
        visit(&(km_binary){plan->device->arch,
                           {hash[0], hash[1]},
                           (const unsigned char *)module->binary.data,
                           module->binary.size},
              user);
    }
    return KM_OK;
}
