// The rest of libamdhip64's double, as of ROCm 5. rocm6.c adds what came later.
#include "driver.h"

#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 256, ARCH_NAME_OFFSET = 396, PROPERTIES_BYTES = 792 };

EXPORT result hipInit(unsigned flags) {
    chip chip = emulated_chip();
    return chip.arch != NULL && chip.sm == 0 ? SUCCESS : NO_DEVICE;
}

EXPORT const char *hipGetErrorString(result code) {
    return explain(code);
}

EXPORT result hipGetDevice(int *device) {
    *device = 0;
    return SUCCESS;
}

EXPORT result hipSetDevice(int device) {
    return device == 0 ? SUCCESS : INVALID_DEVICE;
}

EXPORT result hipDeviceGetAttribute(int *value, unsigned attribute, int device) {
    chip chip = emulated_chip();
    const int values[] = {
        [63] = chip.units,                   // MultiprocessorCount
        [74] = (int)chip.block_shared_bytes, // MaxSharedMemoryPerBlock
    };
    *value = attribute < COUNT(values) ? values[attribute] : 0;
    return hipSetDevice(device);
}

EXPORT result emulated_hip_properties(char *properties, size_t bytes, size_t arch_at, int device) {
    memset(properties, 0, bytes);
    snprintf(properties, NAME_BYTES, DEVICE_NAME);
    snprintf(properties + arch_at, NAME_BYTES, "%s", emulated_chip().arch);
    return hipSetDevice(device);
}

EXPORT result hipGetDeviceProperties(char *properties, int device) {
    return emulated_hip_properties(properties, PROPERTIES_BYTES, ARCH_NAME_OFFSET, device);
}

static _Thread_local char *segment;

EXPORT const void *emulated_arguments(void) {
    return segment;
}

// Kernels may read their arguments from device memory, where each is aligned to its size, up to 8.
static size_t lay_out(const kernel *function, void **arguments, char *to) {
    size_t at = 0;
    for (const size_t *bytes = function->argument_bytes; *bytes != 0; at += *bytes++, arguments++) {
        size_t alignment = *bytes < 8 ? *bytes : 8;
        at = (at + alignment - 1) / alignment * alignment;
        if (to != NULL)
            memcpy(to + at, *arguments, *bytes);
    }
    return at;
}

EXPORT result hipModuleLaunchKernel(const kernel *function, unsigned grid_x, unsigned grid_y,
                                    unsigned grid_z, unsigned block_x, unsigned block_y,
                                    unsigned block_z, unsigned shared_bytes, stream *on,
                                    void **arguments, void **extra) {
    launch shape = {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    if ((segment = global_allocate(lay_out(function, arguments, NULL))) == NULL)
        return OUT_OF_MEMORY;
    lay_out(function, arguments, segment);
    result code = stream_launch(on, &shape, arguments);
    global_free(segment);
    return code;
}
