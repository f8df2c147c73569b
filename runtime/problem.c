// Reads `key=value` words into an op's problem struct.
#include "problem.h"

#include <math.h>
#include <string.h>

enum { POST, OUT, ROUND, ZERO, OUT_ZERO, MATH, COMMON_KEY_COUNT };
static const char common_names[] = "post,out,round,zero,out_zero,math";

typedef struct parser {
    const km_op *op;
    char *problem;
    km_arena *arena;
    bool is_pin;
    bool *given; // the op's keys, then the common ones
    km_view *views;
} parser;

static bool is_open(const parser *p, km_span value) {
    return p->is_pin && km_span_is(value, "*");
}

static bool read_integer(const parser *p, km_span text, int64_t *value) {
    *value = KM_OPEN_VALUE;
    return is_open(p, text) || km_parse_integer(text, value);
}

static bool read_list(const parser *p, km_span text, char separator, km_list *list) {
    *list = (km_list){.count = is_open(p, text) ? -1 : 0};
    if (text.size == 0 || list->count < 0)
        return true;
    for (km_span item; km_split(&text, separator, &item);)
        if (list->count == KM_MAX_RANK || !read_integer(p, item, &list->values[list->count++]))
            return false;
    return true;
}

static bool read_pair(const parser *p, km_span text, km_list_pair *pair) {
    km_span left = {0};
    km_split(&text, ':', &left);
    return (!text.at || (left.size && text.size)) && read_list(p, left, 'x', &pair->left) &&
           read_list(p, text.at ? text : left, 'x', &pair->right);
}

static bool read_value(const parser *p, const km_key *key, km_span text) {
    void *field = p->problem + key->offset;
    switch (key->kind) {
    case KM_INTEGER_KEY:
        return read_integer(p, text, field);
    case KM_REAL_KEY:
        *(double *)field = NAN;
        return is_open(p, text) || km_parse_real(text, field);
    case KM_SIZES_KEY:
        return read_list(p, text, 'x', field);
    case KM_LIST_KEY:
        return read_list(p, text, ',', field);
    case KM_SIZES_PAIR_KEY:
        return read_pair(p, text, field);
    default:
        *(int *)field = km_choice_index(key->choices, text);
        return is_open(p, text) || *(int *)field >= 0;
    }
}

static km_status reject_value(km_span word, const char *expected, const char *choices) {
    return KM_REJECT("'%.*s': expected %s%s", KM_SPAN(word), expected, choices ? choices : "");
}

static km_status read_op_key(const parser *p, const km_key *key, km_span word, km_span value) {
    static const char *const expected[] = {
        [KM_INTEGER_KEY] = "a whole number",
        [KM_REAL_KEY] = "a number such as 0.5 or 1e-3",
        [KM_SIZES_KEY] = "up to 8 whole numbers joined by x, such as 3x3",
        [KM_LIST_KEY] = "up to 8 whole numbers joined by commas, such as 0,2",
        [KM_SIZES_PAIR_KEY] = "whole numbers joined by x, or two such lists as in 1x1:0x0",
        [KM_CHOICE_KEY] = "one of ",
    };
    if (read_value(p, key, value))
        return KM_OK;
    return reject_value(word, expected[key->kind], key->kind == KM_CHOICE_KEY ? key->choices : "");
}

static km_status read_switch(km_span word, km_span value, const char *off_on, bool *on) {
    int index = km_choice_index(off_on, value);
    *on = index == 1;
    return index < 0 ? reject_value(word, "one of ", off_on) : KM_OK;
}

static km_status read_zero_point(km_span word, km_span value, int32_t *zero) {
    int64_t wide;
    if (!km_parse_integer(value, &wide) || wide < INT32_MIN || wide > INT32_MAX)
        return reject_value(word, "a whole number that fits 32 bits", NULL);
    *zero = (int32_t)wide;
    return KM_OK;
}

static km_status read_common_key(const parser *p, int key, km_span word, km_span value) {
    km_common_keys *common = (km_common_keys *)p->problem;
    if (key == ROUND)
        return read_switch(word, value, "nearest,trunc", &common->round_trunc);
    if (key == MATH)
        return read_switch(word, value, "fp32,tf32", &common->math_tf32);
    if (key == ZERO || key == OUT_ZERO)
        return read_zero_point(word, value, key == ZERO ? &common->zero : &common->out_zero);
    const char *text = km_arena_copy(p->arena, value.at, value.size);
    if (!text)
        return KM_OUT_OF_MEMORY();
    if (key == POST) {
        common->post = text;
        return KM_OK;
    }
    common->has_out = true;
    if (km_type_from_name(text, &common->out) != KM_OK)
        return KM_REJECT("out: %s", km_last_error());
    return KM_OK;
}

static km_status read_view(parser *p, km_span tensor, km_span word, km_span value) {
    km_common_keys *common = (km_common_keys *)p->problem;
    if (common->view_count == KM_MAX_TENSORS)
        return KM_REJECT("'%.*s': the limit is %d views", KM_SPAN(word), KM_MAX_TENSORS);
    if (!p->views)
        common->views = p->views = km_arena_take(p->arena, KM_MAX_TENSORS * sizeof(km_view));
    const char *name = km_arena_copy(p->arena, tensor.at, tensor.size);
    if (!p->views || !name)
        return KM_OUT_OF_MEMORY();
    km_view *view = &p->views[common->view_count++];
    view->tensor = name;
    if (!read_list(p, value, km_span_has(value, ',') ? ',' : 'x', &view->strides))
        return reject_value(word, "up to 8 strides joined by x", NULL);
    return KM_OK;
}

static km_status reject_key(const km_op *op, km_span word, const char *fault) {
    km_choices valid = {0};
    for (int i = 0; i < op->key_count; i++)
        km_choices_add(&valid, op->keys[i].name);
    return KM_REJECT("'%.*s' %s; %s takes %s, post, out, round, zero, out_zero, math, "
                     "TENSOR.strides",
                     KM_SPAN(word), fault, op->name, valid.text);
}

static km_status read_word(parser *p, km_span word) {
    const km_op *op = p->op;
    km_span value = word, name = {0}, tensor = {0};
    km_split(&value, '=', &name);
    if (!value.at || name.size == 0)
        return reject_key(op, word, "is not key=value");
    km_span suffix = name;
    km_split(&suffix, '.', &tensor);
    if (km_span_is(suffix, "strides"))
        return read_view(p, tensor, word, value);
    int key = 0;
    while (key < op->key_count && !km_span_is(name, op->keys[key].name))
        key++;
    int common = key < op->key_count ? 0 : km_choice_index(common_names, name);
    if (common < 0)
        return reject_key(op, word, "has an unknown key");
    if (p->given[key + common])
        return KM_REJECT("'%.*s': the key is given twice", KM_SPAN(word));
    p->given[key + common] = true;
    return key < op->key_count ? read_op_key(p, &op->keys[key], word, value)
                               : read_common_key(p, common, word, value);
}

static km_status parse(parser *p, const char *text) {
    const km_op *op = p->op;
    km_span rest = km_span_of(text);
    if (rest.size > KM_MAX_PROBLEM_BYTES)
        return KM_REJECT("the problem is longer than the limit of %d bytes", KM_MAX_PROBLEM_BYTES);
    p->given = km_arena_take(p->arena, (size_t)op->key_count + COMMON_KEY_COUNT);
    if (!p->given || !p->problem)
        return KM_OUT_OF_MEMORY();
    for (km_span word; km_next_word(&rest, &word);)
        KM_TRY(read_word(p, word));
    for (int i = 0; i < op->key_count; i++) {
        const km_key *key = &op->keys[i];
        if (p->given[i])
            continue;
        if (!key->fallback)
            return km_reject_missing_key(op, key);
        KM_TRY(read_op_key(p, key, km_span_of(key->name), km_span_of(key->fallback)));
    }
    ((km_common_keys *)p->problem)->kind = op->kind;
    return km_problem_check(op, p->problem, p->is_pin);
}

km_status km_problem_parse(const km_op *op, const char *text, km_arena *arena, void **problem) {
    *problem = km_arena_take(arena, op->problem_bytes);
    return parse(&(parser){.op = op, .problem = *problem, .arena = arena}, text);
}

km_status km_parse_pin(const km_op *op, const char *text, void *problem) {
    km_arena arena = {0};
    memset(problem, 0, op->problem_bytes);
    km_status status =
        parse(&(parser){.op = op, .problem = problem, .arena = &arena, .is_pin = true}, text);
    *(km_common_keys *)problem = (km_common_keys){.kind = op->kind};
    km_arena_free(&arena);
    return status;
}
