// Finds a name in the tables of kernmill_names.h.
#include "base.h"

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
