// The calls that the two vendors' drivers and compilers have in common: memory, modules, programs.
#include "driver.h"

#include <stdlib.h>
#include <string.h>

const char *explain(result code) {
    return code == ILLEGAL_ADDRESS ? "the emulator stopped the kernel"
           : code == NO_DEVICE     ? "the emulator stands for another vendor's chip"
           : code == NOT_SUPPORTED ? "this is not emulated"
                                   : "the emulator refused the call";
}

static result count_devices(int *count) {
    *count = 1;
    return SUCCESS;
}

static result allocate(void **memory, size_t bytes) {
    return (*memory = global_allocate(bytes)) ? SUCCESS : OUT_OF_MEMORY;
}

static result release(void *memory) {
    return memory == NULL || global_free(memory) ? SUCCESS : INVALID_VALUE;
}

static result copy_if(bool valid, void *to, const void *from, size_t bytes) {
    if (valid)
        memcpy(to, from, bytes);
    return valid ? SUCCESS : INVALID_VALUE;
}

static result copy_in(void *to, const void *from, size_t bytes) {
    return copy_if(global_holds(to, bytes), to, from, bytes);
}

static result copy_out(void *to, const void *from, size_t bytes) {
    return copy_if(global_holds(from, bytes), to, from, bytes);
}

static result copy_within(void *to, const void *from, size_t bytes) {
    return copy_if(global_holds(to, bytes) && global_holds(from, bytes), to, from, bytes);
}

static result load_module(kernel **module, const void *image) {
    return (*module = kernel_load(image)) ? SUCCESS : INVALID_IMAGE;
}

static result find_function(kernel **function, kernel *module, const char *name) {
    *function = module;
    return kernel_is_named(module, name) ? SUCCESS : NOT_FOUND;
}

static result unload_module(kernel *module) {
    kernel_unload(module);
    return SUCCESS;
}

EXPORT_AS(cuDeviceGetCount, count_devices);
EXPORT_AS(hipGetDeviceCount, count_devices);
EXPORT_AS(cuMemAlloc_v2, allocate);
EXPORT_AS(hipMalloc, allocate);
EXPORT_AS(cuMemFree_v2, release);
EXPORT_AS(hipFree, release);
EXPORT_AS(cuMemcpyHtoD_v2, copy_in);
EXPORT_AS(hipMemcpyHtoD, copy_in);
EXPORT_AS(cuMemcpyDtoH_v2, copy_out);
EXPORT_AS(hipMemcpyDtoH, copy_out);
EXPORT_AS(cuMemcpyDtoD_v2, copy_within);
EXPORT_AS(hipMemcpyDtoD, copy_within);
EXPORT_AS(cuModuleLoadData, load_module);
EXPORT_AS(hipModuleLoadData, load_module);
EXPORT_AS(cuModuleGetFunction, find_function);
EXPORT_AS(hipModuleGetFunction, find_function);
EXPORT_AS(cuModuleUnload, unload_module);
EXPORT_AS(hipModuleUnload, unload_module);

// ---- NVRTC and hiprtc

enum { INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

typedef struct program {
    char *log, *image;
    size_t image_bytes;
    char source[];
} program;

static int create_program(program **created, const char *source, const char *name, int header_count,
                          const char *const headers[], const char *const header_names[]) {
    size_t bytes = strlen(source) + 1;
    if ((*created = calloc(1, sizeof(program) + bytes)) == NULL)
        return OUT_OF_MEMORY;
    memcpy((*created)->source, source, bytes);
    return SUCCESS;
}

static int compile_program(program *program, int count, const char *const options[]) {
    for (int i = 0; i < count; i++)
        if (strstr(options[i], "--gpu-architecture=") || strstr(options[i], "--offload-arch=")) {
            const char *arch = strchr(options[i], '=') + 1;
            program->image = compile(program->source, arch, &program->image_bytes, &program->log);
            return program->image != NULL ? SUCCESS : COMPILATION_FAILED;
        }
    return INVALID_OPTION;
}

static int log_size(const program *program, size_t *size) {
    *size = program->log != NULL ? strlen(program->log) + 1 : 0;
    return SUCCESS;
}

static int get_log(const program *program, char *log) {
    return program->log != NULL ? copy_if(true, log, program->log, strlen(program->log) + 1) : 0;
}

static int image_size(const program *program, size_t *size) {
    *size = program->image_bytes;
    return SUCCESS;
}

static int get_image(const program *program, char *image) {
    return copy_if(program->image != NULL, image, program->image, program->image_bytes);
}

static int destroy_program(program **program) {
    free((*program)->log);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return SUCCESS;
}

EXPORT_AS(nvrtcCreateProgram, create_program);
EXPORT_AS(hiprtcCreateProgram, create_program);
EXPORT_AS(nvrtcCompileProgram, compile_program);
EXPORT_AS(hiprtcCompileProgram, compile_program);
EXPORT_AS(nvrtcGetProgramLogSize, log_size);
EXPORT_AS(hiprtcGetProgramLogSize, log_size);
EXPORT_AS(nvrtcGetProgramLog, get_log);
EXPORT_AS(hiprtcGetProgramLog, get_log);
EXPORT_AS(nvrtcGetCUBINSize, image_size);
EXPORT_AS(hiprtcGetCodeSize, image_size);
EXPORT_AS(nvrtcGetCUBIN, get_image);
EXPORT_AS(hiprtcGetCode, get_image);
EXPORT_AS(nvrtcDestroyProgram, destroy_program);
EXPORT_AS(hiprtcDestroyProgram, destroy_program);
