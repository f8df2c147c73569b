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

typedef struct npy_misfit {
    int64_t element; // or -1 for none
    double value;
} npy_misfit;

// Gives NULL, or what is wrong with the file. The array points into `bytes`.
const char *npy_parse(const unsigned char *bytes, size_t size, npy_array *array);
// Whether its data already are dense, aligned elements of this type.
bool npy_holds(const npy_array *array, km_type type);
// Its elements in row-major order, for the caller to free. `misfit` is the first that an integer
// type cannot hold.
void *npy_convert(const npy_array *array, km_type type, npy_misfit *misfit);
// Writes dense elements; types that NumPy lacks become float32.
void npy_write(FILE *file, km_type type, const int64_t shape[], int rank, const void *elements);

#endif
