// Convolutions as other libraries write them.
#ifndef CLI_IMPORT_H
#define CLI_IMPORT_H

#include <stdio.h>

#include "cli.h"

enum { FORWARD = 1, BACKWARD_DATA = 2, BACKWARD_WEIGHT = 4 };
enum { MAX_AXES = 3 };

// The forward problem. Channels are totals, and a dilation of 1 is dense.
typedef struct layer {
    int64_t n, g, c, k;
    int rank; // 0 where a line holds no layer
    int64_t in[MAX_AXES], filter[MAX_AXES], stride[MAX_AXES], dilation[MAX_AXES];
    int64_t left[MAX_AXES], right[MAX_AXES];
    int directions;
    const char *name; // or NULL
} layer;

// What benchdnn's options set for the descriptors after them.
typedef struct benchdnn_state {
    int64_t batch;
    int directions;
    bool transposed;
    bool is_other_driver; // one whose descriptors look like a convolution's
} benchdnn_state;

// Each takes the words after the one that it is known by, ending in NULL.
bool read_miopen(const char *const words[], layer *found, verdict *outcome);
bool read_ck_profiler(const char *operation, const char *const words[], layer *found,
                      verdict *outcome);

bool is_descriptor(const char *word);
bool read_descriptor(const char *word, const benchdnn_state *state, layer *found, verdict *outcome);
void read_benchdnn_option(const char *word, benchdnn_state *state);
bool read_onednn_verbose(char *line, layer *found, verdict *outcome);

// A number from -2^31 to 2^31, so that no product of two overflows. Gives its end, or NULL.
const char *scan_number(const char *text, int64_t *value);
int64_t filter_span(const layer *found, int axis);
// From a transposed convolution's channels and directions to those of its forward twin.
void transpose_roles(layer *found);
bool is_valid_layer(const layer *found, verdict *outcome);
// For the caller to free.
char *layer_problem(const layer *found);

// Prints each distinct layer as a line of a problem file. Changes `text`. On failure the outcome
// starts with the line's number.
bool import_text(char *text, FILE *out, verdict *outcome);

#endif
