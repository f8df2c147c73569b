#include <stdlib.h>

#include "npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    npy_array array;
    if (npy_parse(bytes, size, &array))
        return 0;
    free(npy_convert(&array, (km_type)(size % KM_TYPE_COUNT), &(npy_misfit){0}));
    return 0;
}
