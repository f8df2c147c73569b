// Failure, memory, and the first steps of most commands.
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

static void *present(void *memory) {
    if (!memory)
        die(EXIT_FAILED, "out of memory");
    return memory;
}

// Faulting in small pages takes longer than most kernels take to read them.
static void ask_for_huge_pages(char *memory, size_t bytes) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    size_t head = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (bytes >= head + HUGE_PAGE_BYTES)
        madvise(memory + head, (bytes - head) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        die(EXIT_FAILED, "out of memory for %.1f GB", 1e-9 * (double)count * (double)size);
    ask_for_huge_pages(memory, count * size);
    return memory;
}

void *append(void *array, size_t count, size_t size) {
    bool full = (count & (count - 1)) == 0;
    return full ? present(reallocarray(array, count ? 2 * count : 1, size)) : array;
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return present(length < 0 ? NULL : text);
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

km_device *open_device(const options *chosen) {
    km_target target;
    require(km_query_target(chosen->catalog, chosen->query, &target));
    const char *arch = chosen->arch;
    if (target == KM_C && arch && (!strncasecmp(arch, "sm_", 3) || !strncasecmp(arch, "gfx", 3)))
        die(EXIT_BAD_INPUT, "--arch %s is a GPU, so the query's target must be hip or opencl",
            arch);
    km_device_options settings = {.no_cache = chosen->no_cache, .threads = chosen->threads};
    km_device *device;
    require(arch ? km_device_open_offline(target, arch, &settings, &device)
                 : km_device_open(target, chosen->device, &settings, &device));
    return device;
}

km_plan *create_plan(const options *chosen, km_device *device) {
    km_plan *plan;
    require(km_plan_create(chosen->catalog, device, chosen->query, chosen->problem, &chosen->plan,
                           &plan));
    const char *note = km_plan_describe(plan)->tuning_note;
    if (note)
        fprintf(stderr, "kernmill: %s\n", note);
    return plan;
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
