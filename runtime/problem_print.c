// A job's problem in canonical form.
#include <string.h>

#include "problem.h"

static void print_list(km_text *text, const int64_t values[], int count, const char *separator) {
    for (int i = 0; i < count; i++)
        km_text_print(text, "%s%lld", i ? separator : "", (long long)values[i]);
}

static void print_pair(km_text *text, const km_list_pair *pair) {
    const km_list *left = &pair->left, *right = &pair->right;
    print_list(text, left->values, left->count, "x");
    if (left->count != right->count ||
        memcmp(left->values, right->values, (size_t)left->count * sizeof(int64_t)) != 0) {
        km_text_add(text, km_span_of(":"));
        print_list(text, right->values, right->count, "x");
    }
}

static void print_key(km_text *text, const km_key *key, const void *field) {
    const km_list *list = field;
    bool is_list =
        key->kind == KM_SIZES_KEY || key->kind == KM_LIST_KEY || key->kind == KM_SIZES_PAIR_KEY;
    if (is_list && list->count == 0 && key->fallback)
        return;
    km_text_print(text, "%s%s=", text->size ? " " : "", key->name);
    if (key->kind == KM_INTEGER_KEY)
        print_list(text, field, 1, "");
    else if (key->kind == KM_REAL_KEY)
        km_text_real(text, *(const double *)field, false);
    else if (key->kind == KM_CHOICE_KEY)
        km_text_add(text, km_choice_at(key->choices, *(const int *)field));
    else if (key->kind == KM_SIZES_PAIR_KEY)
        print_pair(text, field);
    else
        print_list(text, list->values, list->count, key->kind == KM_LIST_KEY ? "," : "x");
}

static void print_views(const km_job *job, km_text *text) {
    const km_common_keys *common = job->problem;
    for (const km_tensor *tensor = job->tensors; tensor < job->tensors + job->tensor_count;
         tensor++)
        for (int i = 0; i < common->view_count; i++)
            if (km_span_is(km_span_of(common->views[i].tensor), tensor->name)) {
                km_text_print(text, " %s.strides=", tensor->name);
                const km_list *strides = &common->views[i].strides;
                print_list(text, strides->values, strides->count, "x");
            }
}

void km_job_print(const km_job *job, km_text *text) {
    for (const km_key *key = job->op->keys; key < job->op->keys + job->op->key_count; key++)
        print_key(text, key, (const char *)job->problem + key->offset);
    km_post_print(job, text);
    if (job->out != job->type)
        km_text_print(text, " out=%s", km_type_name(job->out));
    if (job->round_trunc)
        km_text_print(text, " round=trunc");
    if (job->zero)
        km_text_print(text, " zero=%d", (int)job->zero);
    if (job->out_zero)
        km_text_print(text, " out_zero=%d", (int)job->out_zero);
    if (job->math_tf32)
        km_text_print(text, " math=tf32");
    print_views(job, text);
}
