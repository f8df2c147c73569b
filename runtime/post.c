// Post steps: their text, and the tensors that they add to a job.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "problem.h"

static int find_kind(const km_catalog *catalog, km_span name, bool internal_too) {
    for (int i = 0; i < catalog->post_kind_count; i++)
        if (km_span_is(name, catalog->post_kinds[i].name) &&
            (internal_too || !catalog->post_kinds[i].internal))
            return i;
    return -1;
}

static km_status reject_kind(const km_catalog *catalog, km_span word) {
    km_choices valid = {0};
    for (int i = 0; i < catalog->post_kind_count; i++)
        if (!catalog->post_kinds[i].internal)
            km_choices_add(&valid, catalog->post_kinds[i].name);
    return KM_REJECT("post: unknown step '%.*s'; valid steps: %s", KM_SPAN(word), valid.text);
}

static bool read_constants(km_span text, int count, km_post_step *step) {
    for (int i = 0; i < count; i++) {
        km_span number;
        double value;
        if (!km_split(&text, ':', &number) || !km_parse_real(number, &value) ||
            !isinf((float)value) != !isinf(value))
            return false;
        *(i ? &step->b : &step->a) = (float)value;
    }
    return !text.at;
}

// A step is name[@channel|@scalar][:A[:B]].
static km_status read_step(const km_catalog *catalog, km_span word, km_post_step *step) {
    km_span constants = word, narrowing = {0}, name = {0};
    km_split(&constants, ':', &narrowing);
    km_split(&narrowing, '@', &name);
    *step = (km_post_step){.kind = find_kind(catalog, name, false), .tensor = -1};
    if (step->kind < 0)
        return reject_kind(catalog, word);
    const km_post_kind *kind = &catalog->post_kinds[step->kind];
    step->operand = kind->operand;
    if (narrowing.at) {
        int index = km_choice_index("channel,scalar", narrowing);
        if (kind->operand != KM_FULL_OPERAND)
            return KM_REJECT("post: '%.*s': %s takes no @", KM_SPAN(word), kind->name);
        if (index < 0)
            return KM_REJECT("post: '%.*s': expected @channel or @scalar", KM_SPAN(word));
        step->operand = index ? KM_SCALAR_OPERAND : KM_CHANNEL_OPERAND;
    }
    if (!read_constants(constants, kind->constant_count, step))
        return KM_REJECT("post: '%.*s': expected %s%.*s", KM_SPAN(word), kind->name,
                         7 * kind->constant_count, ":NUMBER:NUMBER");
    return KM_OK;
}

static void mark_exact(km_job *job) {
    bool exact = km_type_is_integer(job->type);
    for (km_post_step *step = job->post; step < job->post + job->post_count; step++)
        step->exact = exact = exact && job->catalog->post_kinds[step->kind].exact;
}

bool km_post_is_exact(const km_job *job) {
    return job->post_count ? job->post[job->post_count - 1].exact : km_type_is_integer(job->type);
}

km_status km_post_parse(km_job *job, const char *text) {
    km_span rest = km_span_of(text), word;
    while (text && *text && km_split(&rest, ',', &word)) {
        if (job->post_count == KM_MAX_POST_STEPS)
            return KM_REJECT("post: the limit is %d steps", KM_MAX_POST_STEPS);
        KM_TRY(read_step(job->catalog, km_trim(word), &job->post[job->post_count++]));
    }
    mark_exact(job);
    return KM_OK;
}

// The problem's own steps are the last ones: an op's come before them.
void km_post_print(const km_job *job, km_text *text) {
    km_span given = km_span_of(((const km_common_keys *)job->problem)->post);
    int count = given.size > 0;
    for (size_t i = 0; i < given.size; i++)
        count += given.at[i] == ',';
    for (int i = 0; i < count; i++) {
        const km_post_step *step = &job->post[job->post_count - count + i];
        const km_post_kind *kind = &job->catalog->post_kinds[step->kind];
        km_text_print(text, "%s%s%s", i ? "," : " post=", kind->name,
                      step->operand == KM_CHANNEL_OPERAND  ? "@channel"
                      : step->operand == KM_SCALAR_OPERAND ? "@scalar"
                                                           : "");
        for (int constant = 0; constant < kind->constant_count; constant++) {
            km_text_add(text, km_span_of(":"));
            km_text_real(text, constant ? step->b : step->a, true);
        }
    }
}

static km_status add_channel_tensor(km_job *job, const char *name, km_type type) {
    const km_tensor *output = &job->tensors[job->post_output];
    if (!job->channel_axes[0])
        return KM_REJECT("post: %s has no channel axis, so it takes neither bias nor @channel",
                         job->op->name);
    km_tensor tensor = {.name = name, .role = KM_INPUT, .type = type};
    for (int i = 0; job->channel_axes[i]; i++) {
        tensor.axes[i] = job->channel_axes[i];
        tensor.shape[i] = km_extent(output, tensor.axes[i]);
        if (tensor.axes[i] == output->merged_axis && job->channel_axes[i + 1])
            tensor.merged_axis = output->merged_axis;
    }
    return km_add_tensor(job, &tensor);
}

static km_status add_operand(km_job *job, const char *name, km_operand operand) {
    if (operand == KM_CHANNEL_OPERAND)
        return add_channel_tensor(job, name, KM_FP32);
    km_tensor tensor = {.type = KM_FP32, .axes = "1", .shape = {1}, .optional_axis = '1'};
    if (operand == KM_FULL_OPERAND) {
        tensor = job->tensors[job->post_output];
        tensor.may_be_output = true;
        memset(tensor.strides, 0, sizeof tensor.strides);
    }
    tensor.name = name;
    tensor.role = KM_INPUT;
    return km_add_tensor(job, &tensor);
}

static km_type bias_type(km_type input) {
    return km_type_is_integer(input) ? KM_I32 : km_type_size(input) == 1 ? KM_FP32 : input;
}

km_status km_set_post_output(km_job *job, int tensor, const char *channel_axes) {
    static const char *const names[KM_MAX_POST_STEPS] = {"p0",  "p1",  "p2",  "p3", "p4",  "p5",
                                                         "p6",  "p7",  "p8",  "p9", "p10", "p11",
                                                         "p12", "p13", "p14", "p15"};
    if (tensor < 0 || tensor >= job->tensor_count || job->tensors[tensor].role != KM_OUTPUT ||
        job->post_output >= 0)
        return KM_REJECT("%s: km_set_post_output takes the index of a KM_OUTPUT, once",
                         job->op->name);
    if (channel_axes[strspn(channel_axes, job->tensors[tensor].axes)])
        return KM_REJECT("%s: the channel axes %s are not among %s", job->op->name, channel_axes,
                         job->tensors[tensor].axes);
    job->post_output = tensor;
    snprintf(job->channel_axes, sizeof job->channel_axes, "%s", channel_axes);
    km_post_step *end = job->post + job->post_count;
    int bias = job->tensor_count, operands = 0;
    for (km_post_step *step = job->post; step < end; step++)
        if (step->operand == KM_BIAS_OPERAND) {
            if (job->tensor_count == bias)
                KM_TRY(add_channel_tensor(job, "bias", bias_type(job->type)));
            step->tensor = bias;
        }
    for (km_post_step *step = job->post; step < end; step++)
        if (step->operand != KM_NO_OPERAND && step->operand != KM_BIAS_OPERAND) {
            step->tensor = job->tensor_count;
            KM_TRY(add_operand(job, names[operands++], step->operand));
        }
    return KM_OK;
}

km_status km_prepend_post(km_job *job, const char *kind, float a, int tensor) {
    int index = find_kind(job->catalog, km_span_of(kind), true);
    if (index < 0)
        return reject_kind(job->catalog, km_span_of(kind));
    if (job->post_count == KM_COUNT(job->post))
        return KM_REJECT("post: %s adds too many steps of its own", job->op->name);
    memmove(job->post + 1, job->post, (size_t)job->post_count++ * sizeof job->post[0]);
    job->post[0] = (km_post_step){.kind = index,
                                  .operand = tensor < 0 ? KM_NO_OPERAND : KM_FULL_OPERAND,
                                  .tensor = tensor,
                                  .a = a};
    mark_exact(job);
    return KM_OK;
}
