// Reading text: words, fields, wildcards and numbers.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_space(char letter) {
    return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static km_span skip(km_span span, size_t count) {
    return (km_span){span.at + count, span.size - count};
}

km_span km_span_of(const char *text) {
    return text ? (km_span){text, strlen(text)} : (km_span){"", 0};
}

km_span km_trim(km_span span) {
    while (span.size > 0 && is_space(span.at[0]))
        span = skip(span, 1);
    while (span.size > 0 && is_space(span.at[span.size - 1]))
        span.size--;
    return span;
}

bool km_span_equals(km_span a, km_span b) {
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (lower(a.at[i]) != lower(b.at[i]))
            return false;
    return true;
}

bool km_span_is(km_span span, const char *text) {
    return km_span_equals(span, km_span_of(text));
}

bool km_span_has(km_span span, char letter) {
    return span.size > 0 && memchr(span.at, letter, span.size);
}

bool km_span_matches(km_span span, km_span pattern) {
    size_t at = 0, in_pattern = 0, after_star = 0, star_covers = 0;
    while (at < span.size) {
        if (in_pattern < pattern.size && pattern.at[in_pattern] == '*') {
            after_star = ++in_pattern;
            star_covers = at;
        } else if (in_pattern < pattern.size &&
                   lower(pattern.at[in_pattern]) == lower(span.at[at])) {
            in_pattern++;
            at++;
        } else if (after_star > 0) {
            in_pattern = after_star;
            at = ++star_covers;
        } else {
            return false;
        }
    }
    while (in_pattern < pattern.size && pattern.at[in_pattern] == '*')
        in_pattern++;
    return in_pattern == pattern.size;
}

bool km_split(km_span *rest, char separator, km_span *piece) {
    if (!rest->at)
        return false;
    size_t size = 0;
    while (size < rest->size && lower(rest->at[size]) != separator)
        size++;
    *piece = (km_span){rest->at, size};
    *rest = size < rest->size ? skip(*rest, size + 1) : (km_span){NULL, 0};
    return true;
}

bool km_next_word(km_span *rest, km_span *word) {
    *rest = km_trim(*rest);
    size_t size = 0;
    while (size < rest->size && !is_space(rest->at[size]))
        size++;
    *word = (km_span){rest->at, size};
    *rest = skip(*rest, size);
    return size > 0;
}

bool km_next_line(km_span *rest, km_span *line) {
    if (rest->size == 0)
        return false;
    size_t size = 0;
    while (size < rest->size && rest->at[size] != '\n' && rest->at[size] != '\r')
        size++;
    *line = (km_span){rest->at, size};
    size += size < rest->size && rest->at[size] == '\r';
    size += size < rest->size && rest->at[size] == '\n';
    *rest = skip(*rest, size);
    return true;
}

int km_choice_index(const char *choices, km_span word) {
    km_span rest = km_span_of(choices), choice;
    for (int index = 0; km_split(&rest, ',', &choice); index++)
        if (km_span_equals(choice, word))
            return index;
    return -1;
}

km_span km_choice_at(const char *choices, int index) {
    km_span rest = km_span_of(choices), choice;
    while (km_split(&rest, ',', &choice))
        if (index-- == 0)
            return choice;
    return (km_span){0};
}

static int take_sign(km_span *span) {
    if (span->size == 0 || (span->at[0] != '-' && span->at[0] != '+'))
        return 1;
    int sign = span->at[0] == '-' ? -1 : 1;
    *span = skip(*span, 1);
    return sign;
}

bool km_parse_integer(km_span span, int64_t *value) {
    int sign = take_sign(&span);
    int64_t total = 0;
    for (size_t i = 0; i < span.size; i++) {
        if (!is_digit(span.at[i]) || total > (INT64_MAX - (span.at[i] - '0')) / 10)
            return false;
        total = total * 10 + (span.at[i] - '0');
    }
    *value = sign * total;
    return span.size > 0;
}

// strtod takes the locale's decimal mark, so it is given "125e-2" for "1.25".
bool km_parse_real(km_span span, double *value) {
    enum { MAX_DIGITS = 100, MAX_EXPONENT = 9999 };
    int sign = take_sign(&span);
    if (km_span_is(span, "inf")) {
        *value = sign * (double)INFINITY;
        return true;
    }
    km_span mantissa = {0}, whole = {0};
    int64_t exponent = 0;
    km_split(&span, 'e', &mantissa);
    if (span.at && (!km_parse_integer(span, &exponent) || llabs(exponent) > MAX_EXPONENT))
        return false;
    km_split(&mantissa, '.', &whole);
    size_t digits = whole.size + mantissa.size;
    if (digits == 0 || digits > MAX_DIGITS)
        return false;
    char plain[MAX_DIGITS + 24];
    for (size_t i = 0; i < digits; i++) {
        plain[i] = *(i < whole.size ? whole.at + i : mantissa.at + (i - whole.size));
        if (!is_digit(plain[i]))
            return false;
    }
    snprintf(plain + digits, sizeof plain - digits, "e%d", (int)exponent - (int)mantissa.size);
    *value = sign * strtod(plain, NULL);
    return isfinite(*value);
}
