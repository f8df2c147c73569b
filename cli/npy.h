// NumPy's .npy files.
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <stdio.h>

#include "kernmill.h"

typedef struct npy_array {
    km_tensor tensor; // its rank, shape, strides and elements only
    char kind;        // 'f', 'i', 'u' or 'b'
    int item_bytes;
    bool big_endian;
    const unsigned char *data;
} npy_array;

// Gives NULL, or what is wrong with the file. The array points into `bytes`.
const char *npy_parse(const unsigned char *bytes, size_t size, npy_array *array);
// Counted in row-major order, whatever the file's order.
double npy_element(const npy_array *array, int64_t element);
// Writes dense elements; types that NumPy lacks become float32.
void npy_write(FILE *file, km_type type, const int64_t shape[], int rank, const void *elements);

#endif
