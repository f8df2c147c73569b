// A job's tensors: their shapes, strides and views, checked for overflow.
#include <string.h>

#include "problem.h"

static int axis_index(const km_tensor *tensor, char axis) {
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->axes[i] == axis)
            return i;
    return -1;
}

int64_t km_extent(const km_tensor *tensor, char axis) {
    int index = axis_index(tensor, axis);
    return index < 0 ? 1 : tensor->shape[index];
}

int64_t km_stride(const km_tensor *tensor, char axis) {
    int index = axis_index(tensor, axis);
    return index < 0 ? 0 : tensor->strides[index];
}

int km_job_tensor(const km_job *job, const char *name) {
    for (int i = 0; i < job->tensor_count; i++)
        if (km_span_is(km_span_of(name), job->tensors[i].name))
            return i;
    return -1;
}

static km_status reject_size(const km_tensor *tensor) {
    return KM_REJECT("tensor %s is larger than the limit of 2^48 bytes", tensor->name);
}

static int64_t element_limit(const km_tensor *tensor) {
    return KM_MAX_TENSOR_BYTES / (int64_t)km_type_size(tensor->type);
}

// Also gives dense strides to a tensor that has none.
static km_status count_elements(km_tensor *tensor) {
    bool has_strides = false, is_empty = false;
    for (int i = 0; i < tensor->rank; i++)
        has_strides |= tensor->strides[i] != 0;
    int64_t product = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        if (tensor->shape[i] < 0)
            return KM_REJECT("tensor %s has a negative extent", tensor->name);
        if (!has_strides)
            tensor->strides[i] = product;
        is_empty |= tensor->shape[i] == 0;
        if (__builtin_mul_overflow(product, km_max(tensor->shape[i], 1), &product) ||
            product > element_limit(tensor))
            return reject_size(tensor);
    }
    tensor->elements = is_empty ? 0 : product;
    return KM_OK;
}

static km_status count_bytes(km_tensor *tensor) {
    int64_t span = 1;
    for (int i = 0; i < tensor->rank; i++) {
        int64_t reach;
        if (__builtin_mul_overflow(km_max(tensor->shape[i] - 1, 0), tensor->strides[i], &reach) ||
            reach > element_limit(tensor) - span)
            return reject_size(tensor);
        span += reach;
    }
    tensor->bytes = tensor->elements ? (size_t)span * km_type_size(tensor->type) : 0;
    return KM_OK;
}

// Each axis must step over everything that the axes of smaller stride reach, unless it broadcasts
// an input.
static km_status check_nested(const km_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->role != KM_OUTPUT && tensor->strides[axis] == 0)
            continue;
        int64_t inside = 1;
        for (int i = 0; i < tensor->rank; i++)
            if (i != axis && tensor->strides[i] <= tensor->strides[axis])
                inside += (tensor->shape[i] - 1) * tensor->strides[i];
        if (tensor->elements > 0 && tensor->shape[axis] > 1 && tensor->strides[axis] < inside)
            return KM_REJECT("%s.strides: a view may not overlap itself, so axis %c needs a "
                             "stride of at least %lld, not %lld",
                             tensor->name, tensor->axes[axis], (long long)inside,
                             (long long)tensor->strides[axis]);
    }
    return KM_OK;
}

// The stride of a unit axis means nothing, so it becomes the one that a dense tensor would have.
// `strides` is left in that one spelling too, since an op may go on to split the tensor's axes.
static km_status apply_view(km_tensor *tensor, km_list *strides) {
    int optional = axis_index(tensor, tensor->optional_axis);
    bool omitted =
        optional >= 0 && tensor->shape[optional] == 1 && strides->count == tensor->rank - 1;
    if (strides->count != tensor->rank && !omitted)
        return KM_REJECT("%s.strides: expected %d strides, for axes %s, but got %d", tensor->name,
                         tensor->rank, tensor->axes, strides->count);
    int64_t dense = 1;
    for (int i = tensor->rank - 1, from = strides->count; i >= 0; i--) {
        int64_t stride = omitted && i == optional ? 0 : strides->values[--from];
        if (stride < 0)
            return KM_REJECT("%s.strides: %lld is negative", tensor->name, (long long)stride);
        tensor->strides[i] = tensor->shape[i] > 1 ? stride : dense;
        if (i == tensor->rank - 1 && tensor->strides[i] > 1)
            return KM_REJECT("%s.strides: the innermost stride must be 1, not %lld", tensor->name,
                             (long long)stride);
        if (__builtin_mul_overflow(tensor->strides[i], km_max(tensor->shape[i], 1), &dense))
            return reject_size(tensor);
    }
    strides->count = tensor->rank;
    memcpy(strides->values, tensor->strides, sizeof tensor->strides);
    KM_TRY(count_bytes(tensor));
    return check_nested(tensor);
}

km_status km_add_tensor(km_job *job, const km_tensor *tensor) {
    if (job->tensor_count == KM_MAX_TENSORS)
        return KM_REJECT("the problem has more tensors than the limit of %d", KM_MAX_TENSORS);
    km_tensor *added = &job->tensors[job->tensor_count++];
    *added = *tensor;
    added->axes[KM_MAX_RANK] = '\0';
    added->rank = (int)strlen(added->axes);
    if (!added->name || !km_type_size(added->type) || (tensor->rank && tensor->rank != added->rank))
        return KM_REJECT("%s: a tensor needs a name, a type and a letter for each axis",
                         job->op->name);
    KM_TRY(count_elements(added));
    const km_common_keys *common = job->problem;
    for (int i = 0; i < common->view_count; i++)
        if (km_span_is(km_span_of(common->views[i].tensor), added->name))
            return apply_view(added, (km_list *)&common->views[i].strides); // the job's own copy
    return count_bytes(added);
}

km_status km_add_layout_tensor(km_job *job, const km_tensor *tensor, int part, const char *letters,
                               const int64_t extents[]) {
    km_span rest = km_span_of(job->layout->name), axes = {0};
    for (int i = 0; i <= part; i++)
        if (!km_split(&rest, '_', &axes) || axes.size > KM_MAX_RANK)
            return KM_REJECT("layout %s does not spell the axes of %s", job->layout->name,
                             tensor->name);
    km_tensor laid_out = *tensor;
    for (size_t i = 0; i < axes.size; i++) {
        const char *letter = strchr(letters, axes.at[i]);
        if (!letter)
            return KM_REJECT("tensor %s has no extent for axis %c", tensor->name, axes.at[i]);
        laid_out.axes[i] = *letter;
        laid_out.shape[i] = extents[letter - letters];
    }
    laid_out.axes[axes.size] = '\0';
    return km_add_tensor(job, &laid_out);
}

static km_status check_zero_point(const char *key, int32_t zero, km_type type) {
    if (zero == 0)
        return KM_OK;
    if (!km_type_is_integer(type))
        return KM_REJECT("%s: a zero point needs an integer type, not %s", key, km_type_name(type));
    int32_t element;
    km_element_write(type, &element, 0, zero);
    if (km_element_read(type, &element, 0) != zero)
        return KM_REJECT("%s: %d is outside the range of %s", key, (int)zero, km_type_name(type));
    return KM_OK;
}

static km_status check_views(const km_job *job) {
    const km_common_keys *common = job->problem;
    uint64_t viewed = 0;
    for (int i = 0; i < common->view_count; i++) {
        km_span name = km_span_of(common->views[i].tensor);
        int tensor = km_job_tensor(job, name.at);
        if (tensor < 0) {
            km_choices valid = {0};
            for (int t = 0; t < job->tensor_count; t++)
                km_choices_add(&valid, job->tensors[t].name);
            return KM_REJECT("'%.*s.strides' names no tensor; the tensors are %s", KM_SPAN(name),
                             valid.text);
        }
        if (viewed >> tensor & 1)
            return KM_REJECT("'%.*s.strides': the key is given twice", KM_SPAN(name));
        viewed |= UINT64_C(1) << tensor;
    }
    return KM_OK;
}

km_status km_job_describe(km_job *job) {
    const km_common_keys *common = job->problem;
    job->out = common->has_out && common->out != KM_TYPE_COUNT ? common->out : job->type;
    job->round_trunc = common->round_trunc && km_type_is_integer(job->out);
    job->math_tf32 = common->math_tf32 && job->type == KM_FP32;
    job->zero = common->zero;
    job->out_zero = common->out_zero;
    job->post_output = -1;
    KM_TRY(check_zero_point("zero", job->zero, job->type));
    KM_TRY(check_zero_point("out_zero", job->out_zero, job->out));
    KM_TRY(km_post_parse(job, common->post));
    KM_TRY(job->op->describe(job));
    int output = 0;
    while (output < job->tensor_count && job->tensors[output].role != KM_OUTPUT)
        output++;
    if (output == job->tensor_count)
        return KM_REJECT("%s: its describe adds no KM_OUTPUT", job->op->name);
    if (job->post_output < 0 && job->post_count > 0)
        return KM_REJECT("post: %s takes no post steps", job->op->name);
    return check_views(job);
}
