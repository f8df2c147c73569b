#include "verify.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tensor.h"

// One element may be this many tolerances off. An L2 bound alone would hide it among many.
static const double element_slack = 16;

// Samples take turns: a corner, an element near some borders, and two from anywhere.
static int64_t pick_element(const km_tensor *tensor, int64_t turn, uint64_t *state) {
    if (turn < 2)
        return turn ? 0 : tensor->elements - 1;
    int64_t element = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = tensor->shape[axis];
        uint64_t bits = next_random(state);
        int64_t at = (int64_t)((bits >> 8) % (uint64_t)extent);
        if (turn % 4 == 3)
            at = 0;
        else if (turn % 4 == 1 && bits & 2)
            at %= 3;
        element = element * extent + (bits & 1 ? extent - 1 - at : at);
    }
    return element;
}

static void take_sample(const km_plan *plan, const input_data *inputs, int output,
                        sample_budget budget, uint64_t state, output_sample *sample) {
    const km_plan_info *info = km_plan_describe(plan);
    const km_tensor *tensor = &info->tensors[output];
    double affordable = budget.operations / fmax(info->operations, 1) * (double)tensor->elements;
    double count = fmin(fmax(affordable, 3), (double)budget.elements);
    sample->count = (int64_t)fmin(count, (double)tensor->elements);
    sample->elements = allocate((size_t)sample->count, sizeof(int64_t));
    sample->expected = allocate((size_t)sample->count, sizeof(km_expected));
    for (int64_t i = 0; i < sample->count; i++) {
        sample->elements[i] =
            sample->count == tensor->elements ? i : pick_element(tensor, i, &state);
        sample->expected[i] = km_plan_reference(plan, inputs->tensors, output, sample->elements[i]);
    }
}

static double rounded(km_type type, double value) {
    uint32_t element;
    km_element_write(type, &element, 0, value);
    return km_element_read(type, &element, 0);
}

// A saturated result would hide most mistakes.
static bool mostly_saturates(const km_plan *plan, const input_data *inputs) {
    const km_plan_info *info = km_plan_describe(plan);
    int output = 0;
    while (info->tensors[output].role != KM_OUTPUT)
        output++;
    km_type type = info->tensors[output].type;
    if (!km_type_is_integer(info->type) || km_type_size(type) > 2)
        return false;
    output_sample probe;
    take_sample(plan, inputs, output, (sample_budget){32, 1e5}, 0, &probe);
    int64_t saturated = 0;
    for (int64_t i = 0; i < probe.count; i++) {
        double stored = rounded(type, probe.expected[i].value);
        saturated += stored == rounded(type, INFINITY) ||
                     (stored != 0 && stored == rounded(type, -INFINITY));
    }
    free(probe.elements);
    free(probe.expected);
    return 4 * saturated > probe.count;
}

void make_expectation(const options *chosen, const km_plan *plan, sample_budget budget,
                      expectation *wanted) {
    const km_plan_info *info = km_plan_describe(plan);
    make_inputs(chosen, info, FULL_SPREAD, &wanted->inputs);
    for (int spread = NARROW_SPREAD;
         spread <= TINY_SPREAD && mostly_saturates(plan, &wanted->inputs); spread++) {
        free_inputs(&wanted->inputs);
        make_inputs(chosen, info, spread, &wanted->inputs);
    }
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role == KM_OUTPUT)
            take_sample(plan, &wanted->inputs, i, budget, (uint64_t)chosen->seed,
                        &wanted->outputs[i]);
}

void free_expectation(expectation *wanted) {
    free_inputs(&wanted->inputs);
    for (int i = 0; i < KM_MAX_TENSORS; i++) {
        free(wanted->outputs[i].elements);
        free(wanted->outputs[i].expected);
    }
}

static int fp8_order(km_type type, double value) {
    uint8_t code;
    km_element_write(type, &code, 0, value);
    return code & 0x80 ? -(code & 0x7f) : code;
}

// The size that errors in this element are measured against.
static double scale_of(km_expected expected) {
    double scale = fmax(fabs(expected.value), expected.magnitude);
    return isfinite(scale) ? scale : isfinite(expected.value) ? fabs(expected.value) : 0;
}

// The error that counts against the tolerance: none for the nearest value that the type has, or
// for the next code of a type that is judged by codes.
static double error_of(km_type type, bool exact, km_expected expected, double actual) {
    double nearest = rounded(type, expected.value);
    if (actual == nearest || (isnan(actual) && isnan(nearest)))
        return 0;
    if (exact || !isfinite(actual) || isnan(nearest))
        return INFINITY;
    bool next_code = km_type_is_integer(type)
                         ? fabs(actual - nearest) <= 1
                         : km_type_size(type) == 1 &&
                               abs(fp8_order(type, actual) - fp8_order(type, nearest)) <= 1;
    return next_code ? 0 : fabs(actual - expected.value);
}

bool compare_sample(const km_plan_info *info, int output, const output_sample *sample,
                    const double actual[], verdict *outcome) {
    const km_tensor *tensor = &info->tensors[output];
    // Results judged by codes may stray further only where terms cancel.
    bool by_codes = km_type_is_integer(tensor->type) || km_type_size(tensor->type) == 1;
    double tolerance = by_codes ? fmin(info->tolerance, 1e-3) : info->tolerance;
    double values = 0, magnitudes = 0, errors = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        km_expected expected = sample->expected[i];
        values += isfinite(expected.value) ? expected.value * expected.value : 0;
        magnitudes += isfinite(expected.magnitude) ? expected.magnitude * expected.magnitude : 0;
    }
    double norm = sqrt(fmax(values, magnitudes)), typical = norm / sqrt((double)sample->count);
    int64_t wrong = 0, first = 0;
    for (int64_t i = sample->count - 1; i >= 0; i--) {
        km_expected expected = sample->expected[i];
        double error = error_of(tensor->type, tolerance == 0, expected, actual[i]);
        errors += error * error;
        if (error >
            (by_codes ? 1 : element_slack) * tolerance * fmax(scale_of(expected), typical)) {
            wrong++;
            first = i;
        }
    }
    if (wrong)
        return reject(
            outcome, "%s[%s] (%s) is %.9g, not %.9g; %" PRId64 " of %" PRId64 " are wrong",
            tensor->name, element_position(tensor, sample->elements[first]).text, tensor->axes,
            actual[first], sample->expected[first].value, wrong, sample->count);
    double error = errors > 0 ? sqrt(errors) / norm : 0;
    outcome->error = fmax(outcome->error, error);
    return error <= tolerance || reject(outcome, "%s has an L2 error of %.3g, above %.3g",
                                        tensor->name, error, tolerance);
}
