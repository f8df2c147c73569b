// The rest of libcuda's double: its device, contexts and launches.
#include "driver.h"

#include <stdio.h>

enum { FUNC_SHARED_SIZE_BYTES = 1, FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };

static char primary_context;
static _Thread_local void *current_context;

EXPORT result cuInit(unsigned flags) {
    return emulated_chip().sm > 0 ? SUCCESS : NO_DEVICE;
}

EXPORT result cuGetErrorString(result code, const char **text) {
    *text = explain(code);
    return SUCCESS;
}

EXPORT result cuDriverGetVersion(int *version) {
    *version = 13000;
    return SUCCESS;
}

EXPORT result cuDeviceGet(int *device, int ordinal) {
    *device = 0;
    return ordinal == 0 ? SUCCESS : INVALID_DEVICE;
}

EXPORT result cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, DEVICE_NAME);
    return SUCCESS;
}

EXPORT result cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    chip chip = emulated_chip();
    const int values[] = {
        [1] = MAX_THREADS,                   // MAX_THREADS_PER_BLOCK
        [16] = chip.units,                   // MULTIPROCESSOR_COUNT
        [38] = 4 << 20,                      // L2_CACHE_SIZE
        [75] = chip.sm / 10,                 // COMPUTE_CAPABILITY_MAJOR
        [76] = chip.sm % 10,                 // COMPUTE_CAPABILITY_MINOR
        [81] = (int)chip.unit_shared_bytes,  // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        [97] = (int)chip.block_shared_bytes, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    };
    *value = attribute < COUNT(values) ? values[attribute] : 0;
    return SUCCESS;
}

EXPORT result cuDevicePrimaryCtxRetain(void **context, int device) {
    *context = &primary_context;
    return SUCCESS;
}

EXPORT result cuDevicePrimaryCtxRelease_v2(int device) {
    return SUCCESS;
}

EXPORT result cuCtxGetCurrent(void **context) {
    *context = current_context;
    return SUCCESS;
}

EXPORT result cuCtxGetDevice(int *device) {
    return cuDeviceGet(device, 0);
}

EXPORT result cuCtxPushCurrent_v2(void *context) {
    current_context = context;
    return context == &primary_context ? SUCCESS : INVALID_VALUE;
}

EXPORT result cuCtxPopCurrent_v2(void **context) {
    *context = current_context;
    current_context = NULL;
    return *context != NULL ? SUCCESS : INVALID_VALUE;
}

EXPORT result cuFuncGetAttribute(int *value, int attribute, const kernel *function) {
    *value = (int)function->static_shared_bytes;
    return attribute == FUNC_SHARED_SIZE_BYTES ? SUCCESS : NOT_SUPPORTED;
}

EXPORT result cuFuncSetAttribute(kernel *function, int attribute, int value) {
    if (attribute != FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return NOT_SUPPORTED;
    function->max_dynamic_shared_bytes = value;
    return (size_t)value <= emulated_chip().block_shared_bytes ? SUCCESS : INVALID_VALUE;
}

typedef struct launch_config {
    unsigned grid[3], block[3], shared_bytes;
    stream *stream;
} launch_config;

EXPORT result cuLaunchKernelEx(const launch_config *c, const kernel *function, void **arguments,
                               void **extra) {
    if (current_context == NULL)
        return INVALID_VALUE;
    launch shape = {function,
                    {c->grid[0], c->grid[1], c->grid[2]},
                    {c->block[0], c->block[1], c->block[2]},
                    c->shared_bytes};
    return stream_launch(c->stream, &shape, arguments);
}

static result not_emulated(void) {
    return NOT_SUPPORTED;
}

EXPORT_AS(cuTensorMapEncodeTiled, not_emulated);
EXPORT_AS(cuTensorMapEncodeIm2col, not_emulated);
