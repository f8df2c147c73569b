// A compiled kernel, loaded from memory.
#include "emulator.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATH_BYTES = 64, MAX_FRAMES = 32, DEFAULT_DYNAMIC_SHARED_BYTES = 48 * 1024 };

static void path_of(const kernel *kernel, char path[PATH_BYTES]) {
    snprintf(path, PATH_BYTES, "/proc/%d/fd/%d", getpid(), kernel->file);
}

static bool open_image(kernel *loaded, const ElfW(Ehdr) * image) {
    if (memcmp(image->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    // The drivers' callers give no size; the section headers come last.
    ssize_t bytes = (ssize_t)(image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
    char path[PATH_BYTES];
    path_of(loaded, path);
    if (write(loaded->file, image, bytes) != bytes)
        return false;
    loaded->library = dlopen(path, RTLD_NOW);
    if (loaded->library == NULL)
        fprintf(stderr, "emulator: %s\n", dlerror());
    return loaded->library != NULL;
}

kernel *kernel_load(const void *image) {
    kernel *loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL)
        return NULL;
    loaded->file = memfd_create("kernel", MFD_CLOEXEC);
    if (!open_image(loaded, image)) {
        kernel_unload(loaded);
        return NULL;
    }
    *(void **)&loaded->entry = dlsym(loaded->library, "emulated_entry");
    loaded->argument_bytes = *(const size_t **)dlsym(loaded->library, "emulated_argument_bytes");
    const int *limits = dlsym(loaded->library, "emulated_limits");
    loaded->max_threads = limits[0];
    loaded->static_shared_bytes = limits[1];
    loaded->max_dynamic_shared_bytes = DEFAULT_DYNAMIC_SHARED_BYTES;
    return loaded;
}

bool kernel_is_named(const kernel *kernel, const char *name) {
    return dlsym(kernel->library, name) != NULL;
}

void kernel_unload(kernel *kernel) {
    if (kernel->library != NULL)
        dlclose(kernel->library);
    close(kernel->file);
    free(kernel);
}

void kernel_print_backtrace(const kernel *kernel) {
    char path[PATH_BYTES], offsets[MAX_FRAMES][24];
    char *command[MAX_FRAMES + 4] = {"addr2line", "-Cfipse", path};
    void *frames[MAX_FRAMES];
    path_of(kernel, path);
    int count = backtrace(frames, MAX_FRAMES), words = 3;
    for (int i = 0; i < count; i++) {
        Dl_info image;
        if (dladdr(frames[i], &image) == 0 || strcmp(image.dli_fname, path) != 0)
            continue;
        snprintf(offsets[i], sizeof offsets[i], "%tx",
                 (char *)frames[i] - 1 - (char *)image.dli_fbase);
        command[words++] = offsets[i];
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    if (words > 3 && posix_spawnp(&child, command[0], &actions, NULL, command, environ) == 0)
        waitpid(child, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
}
