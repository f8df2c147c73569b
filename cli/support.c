// Failure, memory, text and numbers, as every command needs them.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "cli.h"

void die(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("kernmill: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    // Other threads may be inside a compiler, whose exit handlers must not run under them.
    _Exit(exit_status);
}

void require(km_status status) {
    if (status != KM_OK)
        die(status == KM_INVALID || status == KM_UNSUPPORTED ? EXIT_BAD_INPUT : EXIT_FAILED, "%s",
            km_last_error());
}

bool reject(verdict *outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!*outcome->text)
        vsnprintf(outcome->text, sizeof outcome->text, format, arguments);
    va_end(arguments);
    return false;
}

bool succeeds(verdict *outcome, km_status status) {
    return status == KM_OK ? !*outcome->text : reject(outcome, "%s", km_last_error());
}

static void *present(void *memory) {
    if (!memory)
        die(EXIT_FAILED, "out of memory");
    return memory;
}

// Faulting in small pages takes longer than most kernels take to read them, so large blocks are
// whole huge pages.
void *allocate(size_t count, size_t size) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    size_t bytes = count * size, rounded = (bytes / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
    if (bytes < HUGE_PAGE_BYTES / 4)
        return present(calloc(count ? count : 1, size));
    void *memory = aligned_alloc(HUGE_PAGE_BYTES, rounded);
    if (!memory)
        die(EXIT_FAILED, "out of memory for %.1f GB", 1e-9 * (double)bytes);
    madvise(memory, rounded, MADV_HUGEPAGE);
    return memset(memory, 0, bytes);
}

void *append(void *array, size_t count, size_t size) {
    bool full = (count & (count - 1)) == 0;
    return full ? present(reallocarray(array, count ? 2 * count : 1, size)) : array;
}

char *extend(char *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *more = NULL;
    int length = vasprintf(&more, format, arguments);
    va_end(arguments);
    present(length < 0 ? NULL : more);
    size_t size = text ? strlen(text) : 0;
    text = present(realloc(text, size + (size_t)length + 1));
    memcpy(text + size, more, (size_t)length + 1);
    free(more);
    return text;
}

const char *add_word(word_list *list, const char *word) {
    list->words = (const char **)append((void *)list->words, (size_t)list->count, sizeof word);
    return list->words[list->count++] = word;
}

bool has_word(const word_list *list, const char *word) {
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->words[i], word) == 0)
            return true;
    return false;
}

void free_words(word_list *list) {
    for (int i = 0; i < list->count; i++)
        free((void *)list->words[i]);
    free((void *)list->words);
}

unsigned char *read_file(const char *path, size_t *size) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    struct stat facts;
    if (!file || fstat(fileno(file), &facts) != 0)
        die(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    size_t room = (size_t)facts.st_size + BUFSIZ;
    unsigned char *bytes = allocate(room, 1);
    *size = fread(bytes, 1, room, file);
    while (*size == room) { // a pipe has no size
        room += room + BUFSIZ;
        bytes = present(realloc(bytes, room));
        *size += fread(bytes + *size, 1, room - *size, file);
    }
    if (ferror(file))
        die(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    bytes[*size] = 0;
    if (file != stdin)
        fclose(file);
    return bytes;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double median(double values[], size_t count) {
    qsort(values, count, sizeof values[0], ascending);
    return values[count / 2];
}

// SplitMix64.
uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}
