// A plan's life: creation, description and destruction.
#include "plan.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- Choosing

// An entry that no longer applies leaves a note, and the usual choice is made.
static km_status choose_tuned(km_plan *plan, const km_request *request, const char *table) {
    km_tuned entry;
    if (request->knobs.at || !km_tuning_find(table, plan, &entry))
        return KM_UNSUPPORTED;
    char variant[KM_MAX_NAME_BYTES], note[2 * KM_MAX_MESSAGE_BYTES];
    snprintf(variant, sizeof variant, "%.*s", KM_SPAN(entry.variant));
    if (!km_query_takes(&request->query, KM_VARIANT_FIELD, variant))
        return KM_UNSUPPORTED;
    km_request tuned = *request;
    tuned.query.fields[KM_VARIANT_FIELD] = entry.variant;
    tuned.knobs = entry.knobs;
    bool exists = false;
    for (int i = 0; i < plan->job.op->variant_count; i++)
        exists |= km_query_takes_variant(&tuned.query, &plan->job, &plan->job.op->variants[i]);
    km_status status = exists ? km_choose(&plan->job, &tuned, &plan->steps)
                              : KM_FAIL(KM_UNSUPPORTED, "the catalog has no such variant");
    plan->info.tuning_note = NULL;
    if (status != KM_UNSUPPORTED)
        return status;
    snprintf(note, sizeof note, "skipped the tuned choice of %s: %s", variant, km_last_error());
    plan->info.tuning_note = km_arena_copy(&plan->arena, note, strlen(note));
    return plan->info.tuning_note ? KM_UNSUPPORTED : KM_OUT_OF_MEMORY();
}

static km_status choose_steps(km_plan *plan, const km_request *request, const km_tuning *tuning) {
    km_status status = choose_tuned(plan, request, tuning ? km_tuning_text(tuning) : NULL);
    if (status == KM_UNSUPPORTED)
        status = choose_tuned(plan, request, plan->job.catalog->tuning);
    return status == KM_UNSUPPORTED ? km_choose(&plan->job, request, &plan->steps) : status;
}

static bool has_compiler(km_device *device) {
    km_text name = {0};
    km_status status = device->backend->name_compiler(device, &name);
    km_text_free(&name);
    return status == KM_OK;
}

// Kernels compiled during the build come first for a pinned problem, and are all that there is
// without a compiler. A problem that has none of its own falls to those that take any size,
// and last to those for any alignment, which assume the least.
static km_status choose_within_reach(km_plan *plan, km_request *request, const km_tuning *tuning) {
    if (request->compiling == KM_MAY_COMPILE &&
        km_catalog_has_binaries(plan->job.catalog, plan->device)) {
        request->compiling = KM_EMBEDDED_ONLY;
        km_status status = plan->job.pin < 0 ? KM_UNSUPPORTED : choose_steps(plan, request, tuning);
        if (status != KM_UNSUPPORTED)
            return status;
        if (has_compiler(plan->device))
            request->compiling = KM_MAY_COMPILE;
    }
    km_status status = choose_steps(plan, request, tuning);
    if (status != KM_UNSUPPORTED || request->compiling == KM_MAY_COMPILE)
        return status;
    plan->job.specialize = request->open_pin = false;
    status = choose_steps(plan, request, tuning);
    if (status != KM_UNSUPPORTED)
        return status;
    plan->job.aligned = false;
    return choose_steps(plan, request, tuning);
}

// Any variant may serve. Where none can, only a run with an unaligned tensor fails.
static km_status choose_unaligned(km_plan *plan, const km_request *request) {
    km_request any = {.device = request->device, .compiling = request->compiling};
    km_steps *steps = km_arena_take(&plan->arena, sizeof *steps);
    km_job *job = km_arena_copy(&plan->arena, &plan->job, sizeof *job);
    if (!steps || !job)
        return KM_OUT_OF_MEMORY();
    job->aligned = job->specialize = false;
    km_status status = km_choose(job, &any, steps);
    if (status == KM_OK)
        plan->unaligned = steps;
    return status == KM_UNSUPPORTED ? KM_OK : status;
}

// ---- Describing

static double tolerance_of(const km_job *job) {
    if (job->tolerance > 0)
        return job->tolerance;
    if (km_type_is_integer(job->out) && km_post_is_exact(job))
        return 0;
    if (job->out == KM_BF16)
        return 4e-3;
    bool fp8_input = job->type == KM_FP8 || job->type == KM_FP8_FNUZ;
    return job->out == KM_FP16 || fp8_input || job->math_tf32 ? 1e-3 : 1e-5;
}

static km_status describe_problem(km_plan *plan) {
    const km_job *job = &plan->job;
    km_plan_info *info = &plan->info;
    *info = (km_plan_info){.name = plan->name,
                           .knobs = plan->knobs,
                           .type = job->type,
                           .tensor_count = job->tensor_count,
                           .tensors = job->tensors,
                           .operations = job->operations,
                           .tolerance = tolerance_of(job)};
    for (const km_tensor *t = job->tensors; t < job->tensors + job->tensor_count; t++)
        info->bytes_moved +=
            fmin((double)t->bytes, (double)t->elements * (double)km_type_size(t->type));
    km_text text = {0};
    km_job_print(job, &text);
    info->problem = text.failed ? NULL : km_arena_copy(&plan->arena, text.data, text.size);
    km_text_free(&text);
    return info->problem ? KM_OK : KM_OUT_OF_MEMORY();
}

static void describe_choice(km_plan *plan) {
    km_plan_info *info = &plan->info;
    km_print_name(&plan->job, plan->steps.setting.variant, plan->name);
    km_print_knobs(&plan->steps.setting, plan->knobs);
    info->workspace_bytes = km_steps_workspace(&plan->steps);
    if (plan->unaligned && km_steps_workspace(plan->unaligned) > info->workspace_bytes)
        info->workspace_bytes = km_steps_workspace(plan->unaligned);
    if (plan->steps.packed_bytes > 0)
        info->packed_bytes = plan->steps.packed_bytes + plan->steps.alignment;
    info->step_count = plan->steps.count;
    info->estimated_microseconds = plan->steps.setting.microseconds;
}

// ---- The API

static km_status fill(km_plan *plan, km_request *request, const km_plan_options *options) {
    plan->device = request->device;
    km_device_retain(plan->device);
    KM_TRY(describe_problem(plan));
    KM_TRY(choose_within_reach(plan, request, options->tuning));
    if (plan->steps.needs_alignment && !options->aligned_only)
        KM_TRY(choose_unaligned(plan, request));
    describe_choice(plan);
    plan->never_compile = options->never_compile;
    plan->prepared = plan->device->info.target == KM_C;
    return KM_OK;
}

static km_status create(const km_catalog *catalog, km_device *device, const char *query,
                        const char *text, const km_common_keys *typed,
                        const km_plan_options *options, km_plan **created) {
    *created = NULL;
    km_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return KM_OUT_OF_MEMORY();
    plan->preparing = (km_mutex)KM_MUTEX_INIT;
    km_request request;
    km_status status = km_job_create(catalog, device, query, text, typed, options, &plan->arena,
                                     &plan->job, &request);
    if (status == KM_OK)
        status = fill(plan, &request, options ? options : &(km_plan_options){0});
    if (status == KM_OK)
        *created = plan;
    else
        km_plan_destroy(plan);
    return status;
}

km_status km_plan_create(const km_catalog *catalog, km_device *device, const char *query,
                         const char *problem, const km_plan_options *options, km_plan **plan) {
    return create(catalog, device, query, problem, NULL, options, plan);
}

km_status km_plan_create_typed(const km_catalog *catalog, km_device *device, const char *query,
                               const km_common_keys *problem, const km_plan_options *options,
                               km_plan **plan) {
    static const km_common_keys missing = {0};
    return create(catalog, device, query, NULL, problem ? problem : &missing, options, plan);
}

const km_plan_info *km_plan_describe(const km_plan *plan) {
    return &plan->info;
}

int km_plan_tensor(const km_plan *plan, const char *name) {
    return km_job_tensor(&plan->job, name);
}

int km_plan_steps(const km_plan *plan, km_step *list[KM_MAX_CONCURRENT]) {
    int count = 0;
    for (int i = 0; i < plan->steps.count; i++)
        list[count++] = (km_step *)&plan->steps.list[i];
    for (int i = 0; plan->unaligned && i < plan->unaligned->count; i++)
        list[count++] = &plan->unaligned->list[i];
    return count;
}

void km_plan_destroy(km_plan *plan) {
    if (!plan)
        return;
    km_plan_unpack(plan);
    km_step *steps[KM_MAX_CONCURRENT];
    for (int i = 0, count = km_plan_steps(plan, steps); i < count; i++)
        km_module_release(plan->device, steps[i]->module);
    if (plan->unaligned)
        km_arena_free(&plan->unaligned->arena);
    km_arena_free(&plan->steps.arena);
    km_arena_free(&plan->arena);
    km_device_close(plan->device);
    free(plan);
}
