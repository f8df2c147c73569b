// Checks a run's memory and walks the plan's steps.
#include <string.h>

#include "plan.h"

// Where a buffer starts: an address, or on OpenCL an offset into its own cl_mem.
static uint64_t position(const km_plan *plan, km_buffer buffer) {
    bool is_pointer = plan->device->info.target != KM_OPENCL;
    return (is_pointer ? (uintptr_t)buffer.memory : 0) + (uint64_t)buffer.offset;
}

static bool ranges_meet(const km_plan *plan, km_buffer a, size_t a_bytes, km_buffer b,
                        size_t b_bytes) {
    uint64_t a_start = position(plan, a), b_start = position(plan, b);
    return a_start < b_start + b_bytes && b_start < a_start + a_bytes && a_bytes && b_bytes &&
           (plan->device->info.target != KM_OPENCL || a.memory == b.memory);
}

static bool same_elements(const km_tensor *a, const km_tensor *b) {
    return a->type == b->type && memcmp(a->shape, b->shape, sizeof a->shape) == 0 &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static km_status check_output(const km_plan *plan, const km_buffer buffers[], int output) {
    const km_job *job = &plan->job;
    const km_tensor *written = &job->tensors[output];
    for (int i = 0; i < job->tensor_count; i++) {
        const km_tensor *other = &job->tensors[i];
        if (i == output ||
            !ranges_meet(plan, buffers[output], written->bytes, buffers[i], other->bytes))
            continue;
        int64_t distance = (int64_t)(position(plan, buffers[i]) - position(plan, buffers[output]));
        bool in_place = other->may_be_output && output == job->post_output && distance == 0 &&
                        same_elements(written, other);
        if (!in_place && km_tensors_overlap(written, 0, other, distance))
            return KM_REJECT("output %s overlaps %s%s", written->name, other->name,
                             other->may_be_output ? " without being the very same elements" : "");
    }
    return KM_OK;
}

static km_status check_tensor(const km_plan *plan, const km_tensor *tensor, km_buffer buffer,
                              bool *aligned) {
    if (tensor->bytes == 0)
        return KM_OK;
    if (!buffer.memory)
        return KM_REJECT("tensor %s is NULL", tensor->name);
    uint64_t start = position(plan, buffer);
    if (start % 16 == 0)
        return KM_OK;
    *aligned = false;
    if (start % km_type_size(tensor->type) != 0)
        return KM_REJECT("tensor %s does not start at a multiple of its %d-byte elements",
                         tensor->name, (int)km_type_size(tensor->type));
    return KM_OK;
}

static km_status check_plan(const km_plan *plan, const km_buffer tensors[]) {
    if (!plan || !tensors)
        return KM_REJECT("the %s is NULL", plan ? "list of tensors" : "plan");
    if (plan->device->offline)
        return KM_FAIL(KM_NO_DEVICE, "a plan on an offline device cannot run");
    return plan->prepared ? KM_OK : KM_REJECT("call km_plan_prepare before running a plan");
}

static km_status check_run(const km_plan *plan, const km_buffer tensors[], km_buffer workspace,
                           bool *aligned) {
    const km_job *job = &plan->job;
    size_t workspace_bytes = plan->info.workspace_bytes;
    if (workspace_bytes > 0 && !workspace.memory)
        return KM_REJECT("the workspace is NULL, but the plan needs %llu bytes",
                         (unsigned long long)workspace_bytes);
    for (int i = 0; i < job->tensor_count; i++)
        KM_TRY(check_tensor(plan, &job->tensors[i], tensors[i], aligned));
    for (int i = 0; i < job->tensor_count; i++) {
        if (ranges_meet(plan, workspace, workspace_bytes, tensors[i], job->tensors[i].bytes))
            return KM_REJECT("the workspace of %llu bytes overlaps tensor %s",
                             (unsigned long long)workspace_bytes, job->tensors[i].name);
        if (job->tensors[i].role == KM_OUTPUT)
            KM_TRY(check_output(plan, tensors, i));
    }
    return KM_OK;
}

static km_buffer aligned_start(const km_plan *plan, km_buffer buffer) {
    buffer.offset += (size_t)(-position(plan, buffer) & (plan->device->alignment - 1));
    return buffer;
}

static km_buffer advanced(km_buffer buffer, size_t bytes) {
    return (km_buffer){buffer.memory, buffer.offset + bytes};
}

typedef enum which_steps { ALL_STEPS, PACKING_STEPS, OTHER_STEPS } which_steps;

static bool is_among(which_steps which, const km_steps *steps, const km_step *step) {
    if (which == ALL_STEPS)
        return !step->reads_image;
    bool is_replaced = step + 1 < steps->list + steps->count && step[1].reads_image;
    return step->packing == (which == PACKING_STEPS) && !is_replaced;
}

static km_status run_steps(const km_plan *plan, const km_steps *steps, which_steps which,
                           const km_buffer tensors[], km_buffer workspace, km_buffer packed,
                           void *stream) {
    km_buffer slots[KM_MAX_SLOTS + 1];
    for (int i = 0; i < steps->slot_count; i++)
        slots[i] = i < steps->tensor_count ? tensors[i]
                                           : advanced(steps->regions[i].packed ? packed : workspace,
                                                      steps->regions[i].offset);
    slots[KM_SCRATCH_SLOT] = advanced(workspace, steps->workspace_bytes);
    for (const km_step *step = steps->list; step < steps->list + steps->count; step++)
        if (is_among(which, steps, step))
            KM_TRY(plan->device->backend->run(plan->device, step, slots, stream));
    return KM_OK;
}

km_status km_plan_run(const km_plan *plan, const km_buffer tensors[], km_buffer workspace,
                      void *stream) {
    bool aligned = true;
    KM_TRY(check_plan(plan, tensors));
    KM_TRY(check_run(plan, tensors, workspace, &aligned));
    const km_steps *steps =
        aligned || !plan->steps.needs_alignment ? &plan->steps : plan->unaligned;
    if (!steps)
        return KM_FAIL(KM_UNSUPPORTED,
                       "%s needs tensors aligned to 16 bytes, and no variant that "
                       "takes others is at hand",
                       plan->name);
    workspace = aligned_start(plan, workspace);
    if (plan->packed.memory && steps == &plan->steps)
        return run_steps(plan, steps, OTHER_STEPS, tensors, workspace, plan->packed, stream);
    km_buffer packed = advanced(workspace, steps->workspace_bytes + steps->scratch_bytes);
    return run_steps(plan, steps, ALL_STEPS, tensors, workspace, packed, stream);
}

// Packing has no workspace from the caller, so scratch for CPU steps is borrowed.
static km_status pack(km_plan *plan, const km_buffer tensors[], km_buffer packed, void *stream) {
    const km_steps *steps = &plan->steps;
    km_buffer workspace = {0};
    if (steps->scratch_bytes > 0)
        KM_TRY(km_buffer_allocate(plan->device, steps->workspace_bytes + steps->scratch_bytes,
                                  &workspace));
    km_status status = run_steps(plan, steps, PACKING_STEPS, tensors, workspace, packed, stream);
    km_buffer_free(plan->device, workspace);
    return status;
}

// Images over the packed memory are made with it, so that no run has to. NULL drops them.
static km_status set_images(km_plan *plan, void *packed) {
    const km_backend *backend = plan->device->backend;
    const km_steps *steps = &plan->steps;
    for (const km_step *step = steps->list; step < steps->list + steps->count; step++)
        for (km_argument *at = step->arguments; at; at = at->next) {
            if (at->image)
                backend->release(plan->device, at->image);
            at->image = NULL;
            if (packed && at->kind == KM_IMAGE_ARGUMENT)
                KM_TRY(backend->make_image(plan->device, packed, &at->image));
        }
    return KM_OK;
}

void km_plan_unpack(km_plan *plan) {
    if (plan->packed.memory)
        set_images(plan, NULL);
    plan->packed = (km_buffer){0};
}

km_status km_plan_pack(km_plan *plan, const km_buffer tensors[], km_buffer packed, void *stream) {
    if (plan)
        km_plan_unpack(plan);
    if (plan && (!packed.memory || plan->info.packed_bytes == 0))
        return KM_OK;
    KM_TRY(check_plan(plan, tensors));
    bool aligned = true;
    for (int i = 0; i < plan->job.tensor_count; i++)
        if (plan->job.tensors[i].role == KM_CONSTANT)
            KM_TRY(check_tensor(plan, &plan->job.tensors[i], tensors[i], &aligned));
    if (!aligned && plan->steps.needs_alignment)
        return KM_OK; // runs with these constants take the other steps, which pack for themselves
    packed = aligned_start(plan, packed);
    KM_TRY(pack(plan, tensors, packed, stream));
    plan->packed = packed;
    km_status status = set_images(plan, packed.memory);
    if (status != KM_OK)
        km_plan_unpack(plan);
    return status;
}
