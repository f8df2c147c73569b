// Checks an op's problem struct, whether the parser filled it or a caller did.
#include <math.h>

#include "problem.h"

typedef struct subject {
    const km_op *op;
    char *problem;
    bool is_pin;
} subject;

int km_problem_rank(const km_op *op, const void *problem) {
    if (op->rank_key < 0)
        return 0;
    const km_list *list = (const void *)((const char *)problem + op->keys[op->rank_key].offset);
    return (int)km_max(list->count, 0);
}

km_status km_reject_missing_key(const km_op *op, const km_key *key) {
    return KM_REJECT("%s needs a value for '%s' (%s)", op->name, key->name,
                     key->help ? key->help : "required");
}

static km_status check_integer(const subject *p, const km_key *key, int64_t value) {
    if (value == KM_OPEN_VALUE)
        return p->is_pin ? KM_OK : km_reject_missing_key(p->op, key);
    if (value < key->minimum)
        return KM_REJECT("%s: %lld is below the minimum of %lld", key->name, (long long)value,
                         (long long)key->minimum);
    if (value > KM_MAX_TENSOR_BYTES)
        return KM_REJECT("%s: %lld is above the limit of 2^48", key->name, (long long)value);
    return KM_OK;
}

static km_status check_list(const subject *p, const km_key *key, km_list *list) {
    int rank = key->per_axis ? km_problem_rank(p->op, p->problem) : 0;
    if (p->is_pin && list->count < 0) {
        if (rank == 0)
            return KM_OK;
        *list = (km_list){1, {KM_OPEN_VALUE}};
    }
    if (list->count < 0 || list->count > KM_MAX_RANK)
        return KM_REJECT("%s: a list has up to %d values, not %d", key->name, KM_MAX_RANK,
                         list->count);
    bool may_be_empty = key->fallback ? !key->fallback[0] : key->kind == KM_LIST_KEY;
    if (list->count == 0)
        return may_be_empty ? KM_OK : km_reject_missing_key(p->op, key);
    if (list->count == 1)
        for (; list->count < km_min(rank, KM_MAX_RANK); list->count++)
            list->values[list->count] = list->values[0];
    if (rank > 0 && list->count != rank)
        return KM_REJECT("%s: expected one value, or %d as '%s' has, but got %d", key->name, rank,
                         p->op->keys[p->op->rank_key].name, list->count);
    for (int i = 0; i < list->count; i++)
        KM_TRY(check_integer(p, key, list->values[i]));
    return KM_OK;
}

static km_status check_choice(const km_key *key, int choice) {
    if (choice < 0 || !km_choice_at(key->choices, choice).at)
        return KM_REJECT("%s: %d is not an index among %s", key->name, choice, key->choices);
    return KM_OK;
}

static km_status check_key(const subject *p, const km_key *key) {
    void *field = p->problem + key->offset;
    switch (key->kind) {
    case KM_INTEGER_KEY:
        return check_integer(p, key, *(int64_t *)field);
    case KM_REAL_KEY:
        return p->is_pin || !isnan(*(double *)field) ? KM_OK : km_reject_missing_key(p->op, key);
    case KM_CHOICE_KEY:
        return p->is_pin ? KM_OK : check_choice(key, *(int *)field);
    case KM_SIZES_PAIR_KEY:
        KM_TRY(check_list(p, key, &((km_list_pair *)field)->left));
        return check_list(p, key, &((km_list_pair *)field)->right);
    default:
        return check_list(p, key, field);
    }
}

km_status km_problem_check(const km_op *op, void *problem, bool is_pin) {
    for (int i = 0; i < op->key_count; i++)
        KM_TRY(check_key(&(subject){op, problem, is_pin}, &op->keys[i]));
    return KM_OK;
}

static const char *copy_string(km_arena *arena, const char *text) {
    km_span span = km_span_of(text);
    return km_arena_copy(arena, span.at, span.size);
}

km_status km_problem_copy(const km_op *op, const km_common_keys *from, km_arena *arena,
                          void **problem) {
    if (!from || !km_span_is(km_span_of(from->kind), op->kind))
        return KM_REJECT("%s takes a km_%s_problem, set up by its initializer", op->name, op->kind);
    if (from->has_out && (unsigned)from->out > KM_TYPE_COUNT)
        return KM_REJECT("out: %d is not a km_type", (int)from->out);
    if (from->view_count < 0 || from->view_count > (from->views ? KM_MAX_TENSORS : 0))
        return KM_REJECT("view_count: %d is not the length of a list of up to %d views",
                         from->view_count, KM_MAX_TENSORS);
    km_common_keys *copy = *problem = km_arena_copy(arena, from, op->problem_bytes);
    km_view *views = km_arena_copy(arena, from->views, (size_t)from->view_count * sizeof *views);
    const char *post = copy_string(arena, from->post);
    if (!copy || !views || !post)
        return KM_OUT_OF_MEMORY();
    copy->kind = op->kind;
    copy->post = post;
    copy->views = views;
    for (int i = 0; i < from->view_count; i++) {
        views[i].tensor = copy_string(arena, views[i].tensor);
        if (!views[i].tensor)
            return KM_OUT_OF_MEMORY();
    }
    return km_problem_check(op, *problem, false);
}
