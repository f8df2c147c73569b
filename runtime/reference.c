// The float64 reference: the op's own sum, then the post steps and the store's rounding.
#include <math.h>

#include "plan.h"

static double read_operand(const km_job *job, const km_post_step *step, const void *const tensors[],
                           const int64_t at[]) {
    if (step->tensor < 0)
        return 0;
    const km_tensor *output = &job->tensors[job->post_output], *from = &job->tensors[step->tensor];
    int64_t offset = 0;
    for (int i = 0; i < output->rank && step->operand != KM_SCALAR_OPERAND; i++)
        offset += at[i] * (step->operand == KM_FULL_OPERAND ? from->strides[i]
                                                            : km_stride(from, output->axes[i]));
    return km_element_read(from->type, tensors[step->tensor], offset);
}

// The magnitude is scaled by the step's slope, and joined by what the step adds of its own.
static km_expected apply_step(const km_post_kind *kind, const km_post_step *step, km_expected in,
                              double p) {
    double a = step->a, b = step->b, nudge = 1e-4;
    double value = kind->reference(in.value, p, a, b);
    double above = kind->reference(in.value + nudge * in.magnitude, p, a, b);
    double below = kind->reference(in.value - nudge * in.magnitude, p, a, b);
    double carried = fmax(fabs(above - value), fabs(below - value)) / nudge;
    double own = step->tensor >= 0 || kind->constant_count > 0 ? kind->reference(0, p, a, b) : 0;
    double magnitude = hypot(carried, own);
    if (step->exact && step->operand == KM_BIAS_OPERAND)
        value = (int32_t)(uint32_t)(int64_t)value;
    return (km_expected){value, isfinite(magnitude) ? magnitude : 0};
}

km_expected km_plan_reference(const km_plan *plan, const void *const tensors[], int output,
                              int64_t element) {
    const km_job *job = &plan->job;
    if (output < 0 || output >= job->tensor_count || job->tensors[output].role != KM_OUTPUT ||
        element < 0 || element >= job->tensors[output].elements)
        return (km_expected){NAN, NAN};
    const km_tensor *tensor = &job->tensors[output];
    int64_t at[KM_MAX_RANK] = {0};
    for (int i = tensor->rank - 1; i >= 0; i--) {
        at[i] = element % tensor->shape[i];
        element /= tensor->shape[i];
    }
    km_expected result = job->op->reference(job, tensors, output, at);
    bool takes_post = output == job->post_output;
    for (int i = 0; takes_post && i < job->post_count; i++)
        result = apply_step(&job->catalog->post_kinds[job->post[i].kind], &job->post[i], result,
                            read_operand(job, &job->post[i], tensors, at));
    if (km_type_is_integer(tensor->type)) {
        int32_t stored;
        double rounded = job->round_trunc ? trunc(result.value) : nearbyint(result.value);
        km_element_write(tensor->type, &stored, 0, rounded + (takes_post ? job->out_zero : 0));
        result.value = km_element_read(tensor->type, &stored, 0);
    }
    return result;
}
