// Compiles HIP source for the host, with a hook on each memory access.
#include "emulator.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TEXT_BYTES = 64 };

static char *read_and_close(int file, size_t *bytes) {
    struct stat status;
    char *contents = fstat(file, &status) == 0 ? calloc(status.st_size + 1, 1) : NULL;
    if (contents == NULL || pread(file, contents, status.st_size, 0) != status.st_size)
        abort();
    close(file);
    *bytes = status.st_size;
    return contents;
}

// The macros by which the real compilers name the chip.
static void write_chip_macros(int file, const char *arch) {
    int length = (int)strcspn(arch, ":");
    if (strncmp(arch, "gfx", 3) == 0)
        dprintf(file, "#define __%.*s__ 1\n#define __GFX%.*s__ 1\n#include \"amd.hpp\"\n", length,
                arch, length - 5, arch + 3);
    else
        dprintf(file, "#include \"nvidia.hpp\"\n");
}

static bool run_compiler(int source, int output, int log) {
    char path[TEXT_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), output);
    char script[] = EMULATOR_FOLDER "/host-compile";
    char *const command[] = {script, EMULATOR_CLANG, EMULATOR_LIBRARY, path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, source, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, command[0], &actions, NULL, command, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0;
}

char *compile(const char *source, const char *arch, size_t *bytes, char **log) {
    int input = memfd_create("source", MFD_CLOEXEC), output = memfd_create("kernel", MFD_CLOEXEC);
    int messages = memfd_create("log", MFD_CLOEXEC);
    char *translated = translate(source);
    write_chip_macros(input, arch);
    dprintf(input, "#line 1 \"kernel.hip\"\n%s\nEMULATED_EXPORTS\n", translated);
    free(translated);
    lseek(input, 0, SEEK_SET);
    bool compiled = run_compiler(input, output, messages);
    close(input);
    *log = read_and_close(messages, bytes);
    char *image = read_and_close(output, bytes);
    if (compiled)
        return image;
    free(image);
    return NULL;
}
