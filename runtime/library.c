// Loads a vendor's library once, and runs the compilers that come as libraries.
#include <stdio.h>
#include <string.h>

#include "driver.h"

static km_status load(km_library *library) {
    void *handle = km_open_library(library->names, library->folders);
    if (!handle)
        return KM_FAIL(KM_NO_DEVICE, "%s", library->missing);
    KM_TRY(km_bind_symbols(handle, library->symbols, library->symbol_count, library->table));
    library->handle = handle;
    return KM_OK;
}

km_status km_library_load(km_library *library) {
    km_lock(&library->lock);
    km_status status = library->handle ? KM_OK : load(library);
    km_unlock(&library->lock);
    return status;
}

static bool fetch(void *program, int (*measure)(void *, size_t *), int (*get)(void *, char *),
                  km_text *text) {
    size_t size = 0;
    if (measure(program, &size) != 0 || size == 0)
        return false;
    char *room = km_text_grow(text, size);
    return room && get(program, room) == 0;
}

km_status km_compiler_name(km_device *device, km_text *name) {
    km_compiler *compiler = device->backend->compiler;
    KM_TRY(km_library_load(&compiler->library));
    km_text_print(name, "kernmill " KM_VERSION " %s", device->arch);
    for (const char *const *option = compiler->options; *option; option++)
        km_text_print(name, " %s", *option);
    km_name_library(compiler->library.handle, compiler->library.symbols[0].name, name);
    return KM_OK;
}

km_status km_compiler_run(km_device *device, const char *source, const char *entry,
                          km_module *module, km_text *binary) {
    (void)module;
    const km_compiler *compiler = device->backend->compiler;
    const km_compiler_calls *calls = compiler->library.table;
    char arch[64]; // wgmma needs sm_90a
    snprintf(arch, sizeof arch, "%s=%s%s", compiler->arch_option, device->arch,
             strcmp(device->arch, "sm_90") == 0 ? "a" : "");
    const char *options[KM_MAX_OPTIONS] = {arch};
    int option_count = 1;
    for (; compiler->options[option_count - 1]; option_count++)
        options[option_count] = compiler->options[option_count - 1];
    void *program = NULL;
    if (calls->create(&program, source, entry, 0, NULL, NULL) != 0)
        return KM_FAIL(KM_COMPILE_FAILED, "the compiler could not start on kernel %s", entry);
    km_status status = KM_OK;
    if (calls->compile(program, option_count, options) != 0 ||
        !fetch(program, calls->binary_size, calls->binary, binary)) {
        km_text log = {0};
        status = KM_FAIL(KM_COMPILE_FAILED, "kernel %s did not compile with %s", entry, arch);
        if (fetch(program, calls->log_size, calls->log, &log))
            km_append_error(log.data);
        km_text_free(&log);
    }
    calls->destroy(&program);
    return binary->failed ? KM_OUT_OF_MEMORY() : status;
}
