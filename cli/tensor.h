// Tensors in host memory, dense or views.
#ifndef CLI_TENSOR_H
#define CLI_TENSOR_H

#include "kernmill.h"

typedef struct sizes_text {
    char text[(KM_MAX_RANK + 1) * 21];
} sizes_text;

// As in problems: "3x3".
sizes_text join_sizes(const int64_t sizes[], int count);

// Row-major with no gaps.
bool is_dense(const km_tensor *tensor);
// Where an element, counted in row-major order of the shape, lies in memory; in elements.
int64_t element_offset(const km_tensor *tensor, int64_t element);
sizes_text element_position(const km_tensor *tensor, int64_t element);

// Copy between a tensor's own memory and a dense array of its elements.
void gather(const km_tensor *tensor, void *dense, const void *view);
void scatter(const km_tensor *tensor, void *view, const void *dense);
// The same into new memory, freeing the old. A dense tensor's memory is given back as it is.
void *as_view(const km_tensor *tensor, void *dense);
void *as_dense(const km_tensor *tensor, void *view);
// A dense copy of a tensor that is not empty, whose axes may lie in any order. Items have up to 4
// bytes.
void *row_major_copy(const km_tensor *tensor, const void *items, int item_bytes);

#endif
