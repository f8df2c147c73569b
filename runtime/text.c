// Writing text that grows.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"

char *km_text_grow(km_text *text, size_t size) {
    if (text->failed)
        return NULL;
    if (text->size + size >= text->capacity) {
        size_t capacity = text->size + text->capacity + size + 256;
        char *data = realloc(text->data, capacity);
        if (!data) {
            text->failed = true;
            return NULL;
        }
        text->data = data;
        text->capacity = capacity;
    }
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void km_text_add(km_text *text, km_span span) {
    char *room = km_text_grow(text, span.size);
    if (room && span.size > 0)
        memcpy(room, span.at, span.size);
}

void km_text_vprint(km_text *text, const char *format, va_list arguments) {
    char brief[512];
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)km_max(vsnprintf(brief, sizeof brief, format, arguments), 0);
    char *room = km_text_grow(text, size);
    if (room && size < sizeof brief)
        memcpy(room, brief, size);
    else if (room)
        vsnprintf(room, size + 1, format, again);
    va_end(again);
}

void km_text_print(km_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    km_text_vprint(text, format, arguments);
    va_end(arguments);
}

void km_text_real(km_text *text, double value, bool single_precision) {
    char number[48];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(number, sizeof number, "%.*g", digits, value);
        double back = strtod(number, NULL);
        if (single_precision ? (float)back == (float)value : back == value)
            break;
    }
    size_t whole = isfinite(value) ? strspn(number, "+-0123456789e") : strlen(number);
    km_text_add(text, (km_span){number, whole});
    if (number[whole])
        km_text_print(text, ".%s", number + whole + strcspn(number + whole, "0123456789"));
}

const char *km_text_string(const km_text *text) {
    return text->data ? text->data : "";
}

km_status km_text_status(const km_text *text) {
    return text->failed ? KM_OUT_OF_MEMORY() : KM_OK;
}

void km_text_free(km_text *text) {
    free(text->data);
    *text = (km_text){0};
}

// What the API hands out is text like this, or one allocation.
void km_free(void *memory) {
    free(memory);
}

void km_choices_add(km_choices *choices, const char *name) {
    km_span rest = km_span_of(choices->text), known;
    size_t size = rest.size;
    while (km_split(&rest, ',', &known))
        if (km_span_is(km_trim(known), name))
            return;
    snprintf(choices->text + size, sizeof choices->text - size, "%s%s", size ? ", " : "", name);
    choices->count++;
}
