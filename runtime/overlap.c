// Whether two strided tensors share a byte.
//
// Counting the second tensor's indices from its end turns this into one question: can multiples of
// all the strides, each within its extent, add up to a given distance?
#include "plan.h"

enum { MAX_TERMS = 2 * (KM_MAX_RANK + 1), MAX_TRIES = 1 << 16 };

typedef struct term {
    int64_t stride, most;
} term;

typedef struct search {
    term terms[MAX_TERMS]; // largest stride first
    int count, tries;
} search;

static void add_term(search *s, int64_t stride, int64_t most) {
    if (stride == 0 || most == 0)
        return;
    int at = 0;
    while (at < s->count && s->terms[at].stride > stride)
        at++;
    if (at < s->count && s->terms[at].stride == stride) {
        s->terms[at].most += most;
        return;
    }
    for (int i = s->count++; i > at; i--)
        s->terms[i] = s->terms[i - 1];
    s->terms[at] = (term){stride, most};
}

static void add_tensor(search *s, const km_tensor *tensor) {
    int64_t size = (int64_t)km_type_size(tensor->type);
    add_term(s, 1, size - 1);
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] > 1)
            add_term(s, tensor->strides[i] * size, tensor->shape[i] - 1);
}

// Strides so tangled that the search runs long are taken to overlap.
static bool can_reach(search *s, int first, int64_t distance) {
    if (first == s->count)
        return distance == 0;
    int64_t stride = s->terms[first].stride, rest = 0;
    for (int i = first + 1; i < s->count; i++)
        rest += s->terms[i].stride * s->terms[i].most;
    int64_t most = km_min(distance / stride, s->terms[first].most);
    for (int64_t n = km_ceil_div(km_max(distance - rest, 0), stride); n <= most; n++)
        if (++s->tries > MAX_TRIES || can_reach(s, first + 1, distance - n * stride))
            return true;
    return false;
}

bool km_tensors_overlap(const km_tensor *a, int64_t a_start, const km_tensor *b, int64_t b_start) {
    search s = {0};
    add_tensor(&s, a);
    add_tensor(&s, b);
    int64_t distance = b_start - a_start + (int64_t)b->bytes - 1;
    return a->bytes > 0 && b->bytes > 0 && distance >= 0 && can_reach(&s, 0, distance);
}
