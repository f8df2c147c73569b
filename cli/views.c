#include "views.h"

#include <string.h>

#include "tensor.h"

static bool one_in(uint64_t *state, int chances) {
    return next_random(state) % (uint64_t)chances == 0;
}

// Strides with gaps, which may keep rows `aligned` so that the tuned variants see views too. At
// times two outer axes change places in memory, and an input broadcasts along some axes.
static sizes_text random_strides(const km_tensor *tensor, uint64_t *state, bool aligned) {
    int order[KM_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, last = tensor->rank - 1;
    if (one_in(state, 4)) {
        int a = (int)(next_random(state) % (uint64_t)last);
        int b = (int)(next_random(state) % (uint64_t)last);
        order[a] = b, order[b] = a;
    }
    bool broadcasts = tensor->role != KM_OUTPUT && one_in(state, 3);
    int64_t strides[KM_MAX_RANK], stride = 1;
    for (int i = last; i >= 0; i--) {
        int axis = order[i];
        strides[axis] = broadcasts && one_in(state, 3) ? 0 : stride;
        stride *= tensor->shape[axis] ? tensor->shape[axis] : 1;
        if (one_in(state, 3) || i == 1)
            stride += aligned ? 16 : 1 + (int64_t)(next_random(state) % 3);
    }
    return join_sizes(strides, tensor->rank);
}

char *with_views(const options *chosen, km_device *device, const char *query, const char *dense,
                 uint64_t state) {
    char *problem = format_text("%s", dense);
    km_plan *plan;
    if (strstr(problem, ".strides") ||
        km_plan_create(chosen->catalog, device, query, problem, &chosen->plan, &plan) != KM_OK)
        return problem;
    const km_plan_info *info = km_plan_describe(plan);
    bool aligned = one_in(&state, 2);
    for (const km_tensor *t = info->tensors; t < info->tensors + info->tensor_count; t++) {
        if (t->rank < 2 || one_in(&state, 6))
            continue;
        size_t length = strlen(problem);
        problem =
            extend(problem, " %s.strides=%s", t->name, random_strides(t, &state, aligned).text);
        if (try_plan(chosen, device, query, problem) == KM_INVALID)
            problem[length] = '\0';
    }
    km_plan_destroy(plan);
    return problem;
}
