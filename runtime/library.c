// Loads a vendor's library once, and runs the compilers that come as libraries.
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

km_status km_compiler_run(const km_compiler *compiler, const char *source, const char *entry,
                          const char *const options[], int option_count, km_text *binary) {
    void *program = NULL;
    if (compiler->create(&program, source, entry, 0, NULL, NULL) != 0)
        return KM_FAIL(KM_COMPILE_FAILED, "the compiler could not start on kernel %s", entry);
    km_status status = KM_OK;
    if (compiler->compile(program, option_count, options) != 0 ||
        !fetch(program, compiler->binary_size, compiler->binary, binary)) {
        km_text log = {0};
        status = KM_FAIL(KM_COMPILE_FAILED, "kernel %s did not compile with %s", entry, options[0]);
        if (fetch(program, compiler->log_size, compiler->log, &log))
            km_append_error(log.data);
        km_text_free(&log);
    }
    compiler->destroy(&program);
    return binary->failed ? KM_OUT_OF_MEMORY() : status;
}
