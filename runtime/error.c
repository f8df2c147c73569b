// The message of each thread's latest failure.
#include <stdio.h>
#include <string.h>

#include "base.h"

static _Thread_local char message[KM_ERROR_BYTES];

km_status km_invalid(const char *format, ...) {
    char line[KM_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    size_t size = 0;
    for (; line[size]; size++)
        message[size] = (char)((unsigned char)line[size] < ' ' ? ' ' : line[size]);
    message[size] = '\0';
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
