#include "tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

sizes_text join_sizes(const int64_t sizes[], int count) {
    sizes_text joined = {""};
    size_t used = 0;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(joined.text + used, sizeof joined.text - used, "%s%" PRId64,
                                 i ? "x" : "", sizes[i]);
    return joined;
}

// The longest run of elements that are neighbours in memory too.
static int64_t run_length(const km_tensor *tensor) {
    int64_t length = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != length)
            break;
        length *= tensor->shape[axis];
    }
    return length;
}

bool is_dense(const km_tensor *tensor) {
    return tensor->elements == 0 || run_length(tensor) == tensor->elements;
}

int64_t element_offset(const km_tensor *tensor, int64_t element) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; element /= tensor->shape[axis--])
        offset += element % tensor->shape[axis] * tensor->strides[axis];
    return offset;
}

sizes_text element_position(const km_tensor *tensor, int64_t element) {
    int64_t at[KM_MAX_RANK] = {0};
    for (int axis = tensor->rank - 1; axis >= 0; element /= tensor->shape[axis--])
        at[axis] = element % tensor->shape[axis];
    sizes_text position = join_sizes(at, tensor->rank);
    for (char *mark = position.text; (mark = strchr(mark, 'x'));)
        *mark = ',';
    return position;
}

static void copy_runs(const km_tensor *tensor, char *to, const char *from, bool to_view) {
    int64_t size = (int64_t)km_type_size(tensor->type), length = run_length(tensor);
    for (int64_t element = 0; element < tensor->elements; element += length) {
        int64_t dense = element * size, view = element_offset(tensor, element) * size;
        memcpy(to + (to_view ? view : dense), from + (to_view ? dense : view),
               (size_t)(length * size));
    }
}

void gather(const km_tensor *tensor, void *dense, const void *view) {
    copy_runs(tensor, dense, view, false);
}

void scatter(const km_tensor *tensor, void *view, const void *dense) {
    copy_runs(tensor, view, dense, true);
}

void *as_view(const km_tensor *tensor, void *dense) {
    if (is_dense(tensor))
        return dense;
    void *view = allocate(tensor->bytes, 1);
    scatter(tensor, view, dense);
    free(dense);
    return view;
}

void *as_dense(const km_tensor *tensor, void *view) {
    if (is_dense(tensor))
        return view;
    void *dense = allocate((size_t)tensor->elements, km_type_size(tensor->type));
    gather(tensor, dense, view);
    free(view);
    return dense;
}

// ---- Reordering

enum { BOX_ITEMS = 1024 };

// Part of an array, and its place in a row-major copy. Steps are in bytes.
typedef struct box {
    int rank;
    int64_t shape[KM_MAX_RANK], from_steps[KM_MAX_RANK], to_steps[KM_MAX_RANK];
    const unsigned char *from;
    unsigned char *to;
} box;

INLINE void copy_items(const box *part, int inner, int size) {
    int64_t at[KM_MAX_RANK] = {0}, from = 0, to = 0;
    const int64_t count = part->shape[inner];
    const int64_t from_step = part->from_steps[inner], to_step = part->to_steps[inner];
    for (int axis = 0; axis >= 0;) {
        const unsigned char *source = part->from + from;
        unsigned char *target = part->to + to;
        for (int64_t i = 0; i < count; i++)
            memcpy(target + i * to_step, source + i * from_step, (size_t)size);
        for (axis = part->rank - 1; axis >= 0; axis--) {
            bool wraps = axis == inner || at[axis] + 1 == part->shape[axis];
            int64_t move = wraps ? -at[axis] : 1;
            at[axis] += move;
            from += move * part->from_steps[axis];
            to += move * part->to_steps[axis];
            if (!wraps)
                break;
        }
    }
}

// Halves the longest axis until a box stays in the cache, whichever way it is walked.
static void copy_box(box part, int item_bytes) {
    int longest = 0;
    int64_t items = 1;
    for (int axis = 0; axis < part.rank; axis++) {
        longest = part.shape[axis] >= part.shape[longest] ? axis : longest;
        items *= part.shape[axis];
    }
    if (items <= BOX_ITEMS) {
#pragma GCC unroll 3
        for (int size = 1; size <= 4; size *= 2) // a copy of a constant size is one load
            if (size == item_bytes)
                copy_items(&part, longest, size);
        return;
    }
    box rest = part;
    int64_t half = part.shape[longest] /= 2;
    rest.shape[longest] -= half;
    rest.from += half * part.from_steps[longest];
    rest.to += half * part.to_steps[longest];
    copy_box(part, item_bytes);
    copy_box(rest, item_bytes);
}

void *row_major_copy(const km_tensor *tensor, const void *items, int item_bytes) {
    box whole = {.rank = tensor->rank,
                 .from = items,
                 .to = allocate((size_t)tensor->elements, (size_t)item_bytes)};
    int64_t step = item_bytes;
    for (int axis = tensor->rank - 1; axis >= 0; step *= tensor->shape[axis--]) {
        whole.shape[axis] = tensor->shape[axis];
        whole.from_steps[axis] = tensor->strides[axis] * item_bytes;
        whole.to_steps[axis] = step;
    }
    copy_box(whole, item_bytes);
    return whole.to;
}
