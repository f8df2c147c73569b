// Pins: problems named at build time, whole or with keys left open.
#include <math.h>
#include <stdlib.h>

#include "problem.h"
#include "query.h"

// Compares a pin with a problem and, where `attempt` is set, alters the problem's open values.
typedef struct comparison {
    int attempt;
    int open_count;
} comparison;

// Offsets of every parity, and multiples that keep a size's divisors.
static int64_t other_value(int64_t value, int attempt) {
    static const int factors[] = {1, 2, 3, 1, 1, 5}, offsets[] = {1, 0, 7, 64, 2, 0};
    int i = (attempt - 1) % KM_COUNT(factors);
    return km_min(value * factors[i] + offsets[i], KM_MAX_TENSOR_BYTES);
}

static bool same_integer(comparison *c, int64_t pinned, int64_t *value) {
    if (pinned != KM_OPEN_VALUE)
        return pinned == *value;
    c->open_count++;
    if (c->attempt)
        *value = other_value(*value, c->attempt);
    return true;
}

static bool same_list(comparison *c, const km_key *key, const km_list *pinned, km_list *list) {
    bool repeats = key->per_axis && pinned->count == 1;
    if (pinned->count >= 0 && pinned->count != list->count && !repeats)
        return false;
    for (int i = 0; i < list->count; i++) {
        int64_t value = pinned->count < 0 ? KM_OPEN_VALUE : pinned->values[repeats ? 0 : i];
        if (!same_integer(c, value, &list->values[i]))
            return false;
    }
    return true;
}

static bool same_key(comparison *c, const km_key *key, const void *pinned, void *value) {
    switch (key->kind) {
    case KM_INTEGER_KEY:
        return same_integer(c, *(const int64_t *)pinned, value);
    case KM_REAL_KEY:
        return isnan(*(const double *)pinned) || *(const double *)pinned == *(double *)value;
    case KM_CHOICE_KEY:
        return *(const int *)pinned < 0 || *(const int *)pinned == *(int *)value;
    case KM_SIZES_PAIR_KEY: {
        const km_list_pair *pinned_pair = pinned;
        km_list_pair *pair = value;
        return same_list(c, key, &pinned_pair->left, &pair->left) &&
               same_list(c, key, &pinned_pair->right, &pair->right);
    }
    default:
        return same_list(c, key, pinned, value);
    }
}

static km_status compare(const km_job *job, int pin, void *problem, comparison *c, bool *same) {
    const km_op *op = job->op;
    char *pinned = malloc(op->problem_bytes);
    if (!pinned)
        return KM_OUT_OF_MEMORY();
    // A pin whose query takes several ops need not have the keys of this one.
    km_status status = km_parse_pin(op, job->catalog->pins[pin].problem, pinned);
    *same = status == KM_OK;
    for (const km_key *key = op->keys; *same && key < op->keys + op->key_count; key++)
        *same = same_key(c, key, pinned + key->offset, (char *)problem + key->offset);
    free(pinned);
    return status == KM_INVALID ? KM_OK : status;
}

km_status km_pin_find(const km_job *job, int *pin, bool *has_open_keys) {
    *has_open_keys = false;
    for (*pin = 0; *pin < job->catalog->pin_count; ++*pin) {
        km_query query;
        comparison c = {0};
        bool same = false;
        KM_TRY(km_query_parse(job->catalog->pins[*pin].query, &query));
        if (km_query_takes_job(&query, job))
            KM_TRY(compare(job, *pin, (void *)job->problem, &c, &same));
        if (same) {
            *has_open_keys = c.open_count > 0;
            return KM_OK;
        }
    }
    *pin = -1;
    return KM_OK;
}

km_status km_pin_vary(const km_job *job, int attempt, km_arena *arena, km_job *varied) {
    km_common_keys *problem = km_arena_copy(arena, job->problem, job->op->problem_bytes);
    if (!problem)
        return KM_OUT_OF_MEMORY();
    problem->view_count = 0; // they would not fit the other sizes
    bool same;
    KM_TRY(compare(job, job->pin, problem, &(comparison){.attempt = attempt + 1}, &same));
    *varied = (km_job){.catalog = job->catalog,
                       .op = job->op,
                       .layout = job->layout,
                       .device = job->device,
                       .problem = problem,
                       .type = job->type,
                       .specialize = job->specialize,
                       .aligned = job->aligned,
                       .max_workspace_bytes = job->max_workspace_bytes,
                       .pin = job->pin};
    return km_job_describe(varied);
}
