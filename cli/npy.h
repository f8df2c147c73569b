// NumPy's .npy files.
#ifndef CLI_NPY_H
#define CLI_NPY_H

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

typedef struct npy_header {
    char text[128];
} npy_header;

// Gives the two parts of a dense tensor's file. Elements of a type that NumPy lacks are freed, and
// replaced by float32 ones.
void npy_encode(const km_tensor *tensor, void **elements, npy_header *header, km_bytes parts[2]);

#endif
