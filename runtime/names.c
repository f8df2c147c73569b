// The names of the release, of types and targets, and of the values of kernmill_names.h.
#include "base.h"

// In the order of their enums.
static const km_spelling types[KM_TYPE_COUNT + 1] = {{"FP32", ""}, {"FP16", ""},     {"BF16", ""},
                                                     {"FP8", ""},  {"FP8_FNUZ", ""}, {"I8", ""},
                                                     {"U8", ""},   {"I32", ""}};
static const km_spelling targets[KM_TARGET_COUNT + 1] = {{"c", ""}, {"hip", ""}, {"opencl", ""}};

const char *km_version(void) {
    return KM_VERSION;
}

km_status km_spelling_find(const char *what, const km_spelling spellings[], const char *name,
                           int *index) {
    km_span word = km_trim(km_span_of(name));
    km_choices valid = {0};
    for (int i = 0; spellings[i].name; i++) {
        if (km_span_is(word, spellings[i].name) ||
            (word.size > 0 && km_choice_index(spellings[i].aliases, word) >= 0)) {
            *index = i;
            return KM_OK;
        }
        km_choices_add(&valid, spellings[i].name);
    }
    return KM_REJECT("unknown %s '%.*s'; valid %ss: %s", what, KM_SPAN(word), what, valid.text);
}

const char *km_type_name(km_type type) {
    return (unsigned)type < KM_TYPE_COUNT ? types[type].name : "unknown";
}

const char *km_target_name(km_target target) {
    return (unsigned)target < KM_TARGET_COUNT ? targets[target].name : "unknown";
}

km_status km_type_from_name(const char *name, km_type *type) {
    int index;
    KM_TRY(km_spelling_find("type", types, name, &index));
    *type = (km_type)index;
    return KM_OK;
}

km_status km_target_from_name(const char *name, km_target *target) {
    int index;
    KM_TRY(km_spelling_find("target", targets, name, &index));
    *target = (km_target)index;
    return KM_OK;
}
