// Errors, spans of text, growing text and arenas: what every part of the runtime uses.
#ifndef KM_BASE_H
#define KM_BASE_H

#include <stdarg.h>

#include "kernmill_op.h"

#define KM_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

// ---- Errors

enum { KM_ERROR_BYTES = 4096 };

// The arguments may include km_last_error(). Control characters become spaces.
#define km_set_error(...) ((void)km_invalid(__VA_ARGS__))
// Adds lines, such as a compiler's log, after the message.
void km_append_error(const char *lines);

#define KM_FAIL(status, ...) (km_set_error(__VA_ARGS__), (status))
#define KM_REJECT(...) KM_FAIL(KM_INVALID, __VA_ARGS__)
#define KM_OUT_OF_MEMORY() KM_FAIL(KM_NO_MEMORY, "out of memory")
#define KM_TRY(call)                                                                               \
    do {                                                                                           \
        km_status tried = (call);                                                                  \
        if (tried != KM_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

// ---- Spans: parts of a string. Comparisons ignore ASCII case.

typedef struct km_span {
    const char *at;
    size_t size;
} km_span;

// The arguments of "%.*s", cut to a length that suits a message.
#define KM_SPAN(span) (int)km_min((int64_t)(span).size, 120), (span).at

km_span km_span_of(const char *text);
km_span km_trim(km_span span);
bool km_span_equals(km_span a, km_span b);
bool km_span_is(km_span span, const char *text);
bool km_span_has(km_span span, char letter);
// `*` in the pattern stands for any run of characters.
bool km_span_matches(km_span span, km_span pattern);
// Takes the text up to the next separator. `rest->at` is NULL once the last piece is taken.
bool km_split(km_span *rest, char separator, km_span *piece);
bool km_next_word(km_span *rest, km_span *word);
bool km_next_line(km_span *rest, km_span *line);
// The index of `word` among choices joined by ',', or -1.
int km_choice_index(const char *choices, km_span word);
// Its `at` is NULL where there are too few.
km_span km_choice_at(const char *choices, int index);
// Neither depends on the locale.
bool km_parse_integer(km_span span, int64_t *value);
bool km_parse_real(km_span span, double *value);

// ---- Growing text, or bytes. After a failed allocation it takes no more.

typedef struct km_text {
    char *data;
    size_t size, capacity;
    bool failed;
} km_text;

// Adds `size` bytes for the caller to fill, and a terminator. NULL if memory ran out.
char *km_text_grow(km_text *text, size_t size);
void km_text_add(km_text *text, km_span span);
void km_text_print(km_text *text, const char *format, ...) KM_PRINTF(2);
void km_text_vprint(km_text *text, const char *format, va_list arguments);
// The fewest digits that read back as the same value, with a decimal point in any locale.
void km_text_real(km_text *text, double value, bool single_precision);
const char *km_text_string(const km_text *text);
km_status km_text_status(const km_text *text);
void km_text_free(km_text *text);

// Names for a message, joined by ", ", each once.
typedef struct km_choices {
    char text[1024];
    int count;
} km_choices;

void km_choices_add(km_choices *choices, const char *name);

// ---- Arenas: allocations that are released together

typedef struct km_arena {
    struct km_arena_block *blocks;
    char *next;
    size_t left;
} km_arena;

// Zeroed, and aligned to 64 bytes. NULL if memory ran out.
void *km_arena_take(km_arena *arena, size_t bytes);
// A copy with a terminator after it.
void *km_arena_copy(km_arena *arena, const void *data, size_t bytes);
void km_arena_free(km_arena *arena);

#endif
