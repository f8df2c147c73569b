// The message of each thread's latest failure.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base.h"

static _Thread_local char message[KM_ERROR_BYTES];

static void set_message(const char *format, va_list arguments) {
    char line[KM_ERROR_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    size_t size = 0;
    for (; line[size]; size++)
        message[size] = (char)((unsigned char)line[size] < ' ' ? ' ' : line[size]);
    message[size] = '\0';
}

void km_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
}

km_status km_invalid(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(format, arguments);
    va_end(arguments);
    return KM_INVALID;
}

void km_append_error(const char *lines) {
    size_t size = strlen(message);
    km_span rest = km_trim(km_span_of(lines));
    if (rest.size > 0)
        snprintf(message + size, sizeof message - size, "%s%.*s", size ? "\n" : "", (int)rest.size,
                 rest.at);
}

const char *km_last_error(void) {
    return message;
}

const char *km_version(void) {
    return KM_VERSION;
}

void km_free(void *memory) {
    free(memory);
}
