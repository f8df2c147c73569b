// Device memory, and the hooks that see every access of a kernel.
#include "emulator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256 };

typedef struct allocation {
    struct allocation *next;
    void *memory;
    size_t bytes;
} allocation;

static allocation *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *global_allocate(size_t bytes) {
    allocation *added = malloc(sizeof *added);
    if (added == NULL || posix_memalign(&added->memory, ALIGNMENT, bytes) != 0) {
        free(added);
        return NULL;
    }
    added->bytes = bytes;
    memset(added->memory, POISON, bytes);
    pthread_mutex_lock(&lock);
    added->next = allocations;
    allocations = added;
    pthread_mutex_unlock(&lock);
    return added->memory;
}

bool global_free(void *memory) {
    pthread_mutex_lock(&lock);
    allocation **link = &allocations;
    while (*link != NULL && (*link)->memory != memory)
        link = &(*link)->next;
    allocation *found = *link;
    if (found != NULL)
        *link = found->next;
    pthread_mutex_unlock(&lock);
    if (found == NULL)
        return false;
    free(found->memory);
    free(found);
    return true;
}

bool global_holds(const void *address, size_t bytes) {
    pthread_mutex_lock(&lock);
    bool held = false;
    for (const allocation *a = allocations; a != NULL && !held; a = a->next)
        held = bytes <= a->bytes && (uintptr_t)address - (uintptr_t)a->memory <= a->bytes - bytes;
    pthread_mutex_unlock(&lock);
    return held;
}

static bool is_kernel_constant(const void *address) {
    Dl_info image;
    return dladdr(address, &image) != 0 && strncmp(image.dli_fname, "/proc/", 6) == 0;
}

void global_check(const void *address, size_t bytes, const char *verb) {
    if (!global_holds(address, bytes) && !is_kernel_constant(address))
        fault("%s %zu bytes at %p, outside every allocation", verb, bytes, address);
    if ((uintptr_t)address % bytes != 0)
        fault("%s %zu bytes at the misaligned address %p", verb, bytes, address);
}

static inline void check_access(const void *address, size_t bytes, bool write) {
    if (is_thread_stack(address))
        return;
    if (is_near_shared(address))
        shared_check(address, bytes, write);
    else
        global_check(address, bytes, write ? "writes" : "reads");
}

// Kernels are compiled with -fsanitize=thread, but get these in place of its runtime.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define HOOK(name, bytes, write)                                                                   \
    EXPORT void __tsan_##name##bytes(const void *address) {                                        \
        check_access(address, bytes, write);                                                       \
    }
#define HOOKS(bytes)                                                                               \
    HOOK(read, bytes, false)                                                                       \
    HOOK(write, bytes, true)                                                                       \
    HOOK(unaligned_read, bytes, false)                                                             \
    HOOK(unaligned_write, bytes, true)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

static void check_bytes(const char *address, size_t bytes, bool write) {
    for (size_t i = 0; i < bytes && !is_thread_stack(address); i++)
        check_access(address + i, 1, write);
}

EXPORT void *__tsan_memmove(void *to, const void *from, size_t bytes) {
    check_bytes(from, bytes, false);
    check_bytes(to, bytes, true);
    return memmove(to, from, bytes);
}

EXPORT void *__tsan_memcpy(void *to, const void *from, size_t bytes) {
    return __tsan_memmove(to, from, bytes);
}

EXPORT void *__tsan_memset(void *to, int byte, size_t bytes) {
    check_bytes(to, bytes, true);
    return memset(to, byte, bytes);
}

EXPORT void __tsan_init(void) {}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
