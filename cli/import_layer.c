// A layer as the importers fill it in, and the problem that it stands for.
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "import.h"
#include "tensor.h"

const char *scan_number(const char *text, int64_t *value) {
    if (!isdigit((unsigned char)text[*text == '-']))
        return NULL;
    char *end;
    *value = strtoll(text, &end, 10);
    return *value >= -INT32_MAX && *value <= INT32_MAX ? end : NULL;
}

int64_t filter_span(const layer *found, int axis) {
    return found->dilation[axis] * (found->filter[axis] - 1) + 1;
}

void transpose_roles(layer *found) {
    int64_t c = found->c;
    found->c = found->k;
    found->k = c;
    int way = found->directions;
    found->directions = (way & BACKWARD_WEIGHT) | (way & FORWARD ? BACKWARD_DATA : 0) |
                        (way & BACKWARD_DATA ? FORWARD : 0);
}

bool is_valid_layer(const layer *found, verdict *outcome) {
    if (found->n < 0 || found->g < 1 || found->c < 1 || found->k < 1)
        return reject(outcome, "the batch, groups and channels must be positive");
    if (found->c % found->g || found->k % found->g)
        return reject(outcome,
                      "%" PRId64 " and %" PRId64 " channels do not divide into %" PRId64 " groups",
                      found->c, found->k, found->g);
    for (int i = 0; i < found->rank; i++) {
        if (found->in[i] < 1 || found->filter[i] < 1 || found->stride[i] < 1 ||
            found->dilation[i] < 1 || found->left[i] < 0)
            return reject(outcome, "a size, stride or dilation is not positive, or a left padding "
                                   "is negative");
        if (found->in[i] > INT32_MAX || llabs(found->right[i]) > INT32_MAX ||
            found->left[i] > INT32_MAX)
            return reject(outcome, "a size or padding is 2^31 or more");
        if (filter_span(found, i) > found->in[i] + found->left[i] + found->right[i])
            return reject(outcome, "the filter is larger than the padded input");
    }
    return true;
}

char *layer_problem(const layer *found) {
    int rank = found->rank;
    bool even = memcmp(found->left, found->right, sizeof(int64_t) * (size_t)rank) == 0;
    return format_text("n=%" PRId64 " g=%" PRId64 " c=%" PRId64 " k=%" PRId64
                       " in=%s filter=%s stride=%s dilation=%s pad=%s%s%s",
                       found->n, found->g, found->c / found->g, found->k / found->g,
                       join_sizes(found->in, rank).text, join_sizes(found->filter, rank).text,
                       join_sizes(found->stride, rank).text, join_sizes(found->dilation, rank).text,
                       join_sizes(found->left, rank).text, even ? "" : ":",
                       even ? "" : join_sizes(found->right, rank).text);
}
