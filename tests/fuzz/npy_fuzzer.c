#include "npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    npy_array array;
    if (!npy_parse(bytes, size, &array))
        for (int64_t i = 0; i < array.tensor.elements; i++)
            npy_element(&array, i);
    return 0;
}
