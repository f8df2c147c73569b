// Finds shared libraries, and the functions in them.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): RTLD_NOLOAD and dladdr
#endif
#include "os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef _WIN32
#include <windows.h>

static void *open_library(const char *name, bool loaded_only) {
    return loaded_only ? GetModuleHandleA(name) : LoadLibraryA(name);
}

static void *find_symbol(void *library, const char *name) {
    return (void *)(uintptr_t)GetProcAddress(library, name);
}

static void find_library_file(void *library, const char *symbol, char path[KM_MAX_PATH_BYTES]) {
    (void)symbol;
    GetModuleFileNameA(library, path, KM_MAX_PATH_BYTES);
}
#else
#include <dlfcn.h>

static void *open_library(const char *name, bool loaded_only) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL | (loaded_only ? RTLD_NOLOAD : 0));
}

static void *find_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

static void find_library_file(void *library, const char *symbol, char path[KM_MAX_PATH_BYTES]) {
    Dl_info found;
    if (dladdr(dlsym(library, symbol), &found) && found.dli_fname)
        snprintf(path, KM_MAX_PATH_BYTES, "%s", found.dli_fname);
}
#endif

static void *open_in_folder(const char *folder, const char *name) {
    char path[KM_MAX_PATH_BYTES];
    const char *root = "";
    if (folder[0] == '$') {
        int size = (int)strcspn(folder, "/");
        snprintf(path, sizeof path, "%.*s", size - 1, folder + 1);
        root = getenv(path);
        folder += size;
        if (!root || !root[0])
            return NULL;
    }
    snprintf(path, sizeof path, "%s%s/%s", root, folder, name);
    return open_library(path, false);
}

void *km_open_library(const char *const names[], const char *const folders[]) {
    void *library = NULL;
    for (int loaded_only = 1; loaded_only >= 0; loaded_only--)
        for (int i = 0; !library && names[i]; i++)
            library = open_library(names[i], loaded_only);
    for (; *folders; folders++)
        for (int i = 0; !library && names[i]; i++)
            library = open_in_folder(*folders, names[i]);
    return library;
}

void km_name_library(void *library, const char *symbol, km_text *name) {
    char path[KM_MAX_PATH_BYTES] = "";
    struct stat facts;
    find_library_file(library, symbol, path);
    if (stat(path, &facts) == 0)
        km_text_print(name, " %lld %lld", (long long)facts.st_size, (long long)facts.st_mtime);
}

km_status km_bind_symbols(void *library, const km_symbol symbols[], int count, void *table) {
    for (int i = 0; i < count; i++) {
        void *address = find_symbol(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return KM_FAIL(KM_NO_DEVICE, "the installed library is too old: it lacks %s",
                           symbols[i].name);
        memcpy((char *)table + symbols[i].offset, (const void *)&address, sizeof address);
    }
    return KM_OK;
}
