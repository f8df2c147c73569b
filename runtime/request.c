// From a query, a problem and options to a job, and to what narrows the choice for it.
#include "plan.h"

bool km_job_is_empty(const km_job *job) {
    for (int i = 0; i < job->tensor_count; i++)
        if (job->tensors[i].role == KM_OUTPUT && job->tensors[i].elements > 0)
            return false;
    return true;
}

static km_status apply_options(const km_plan_options *options, km_job *job, km_request *request) {
    if ((unsigned)options->specialize > KM_SPECIALIZE_NONE)
        return KM_REJECT("specialize: %d is not a km_specialize", (int)options->specialize);
    bool has_open_keys, is_gpu_target = job->device->target != KM_C;
    KM_TRY(km_pin_find(job, &job->pin, &has_open_keys));
    if (options->specialize != KM_SPECIALIZE_DEFAULT) {
        job->specialize = options->specialize == KM_SPECIALIZE_SHAPE;
    } else {
        job->specialize = job->pin < 0 ? job->op->specialize : !has_open_keys;
        request->open_pin = has_open_keys && is_gpu_target;
    }
    job->aligned = true;
    job->will_pack = options->will_pack;
    job->max_workspace_bytes = options->cap_workspace ? options->max_workspace_bytes : SIZE_MAX;
    if (options->knobs)
        request->knobs = km_span_of(options->knobs);
    if (options->never_compile && is_gpu_target)
        request->compiling = KM_EMBEDDED_OR_CACHED;
    return KM_OK;
}

km_status km_job_create(const km_catalog *catalog, km_device *device, const char *query,
                        const char *text, const km_common_keys *typed,
                        const km_plan_options *options, km_arena *arena, km_job *job,
                        km_request *request) {
    if (!device)
        return KM_REJECT("the device is NULL");
    *request = (km_request){.device = device};
    job->catalog = catalog;
    job->device = &device->info;
    KM_TRY(km_query_parse(query, &request->query));
    KM_TRY(km_query_choose_op(&request->query, job));
    void *problem;
    KM_TRY(typed ? km_problem_copy(job->op, typed, arena, &problem)
                 : km_problem_parse(job->op, text, arena, &problem));
    job->problem = problem;
    KM_TRY(km_query_choose_layout(&request->query, km_problem_rank(job->op, problem), job));
    KM_TRY(km_job_describe(job));
    return apply_options(options ? options : &(km_plan_options){0}, job, request);
}
