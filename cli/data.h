// Seeded input data. It repeats after PERIOD_BYTES, so a device can fill a tensor by itself.
#ifndef CLI_DATA_H
#define CLI_DATA_H

#include "cli.h"

// A prime number of aligned blocks, which a wrong index is unlikely to be off by.
enum { BLOCK_BYTES = 256, PERIOD_BYTES = 1021 * BLOCK_BYTES };

// How much of an integer type's range is used, widest first.
enum { FULL_SPREAD, NARROW_SPREAD, TINY_SPREAD };

typedef struct input_data {
    const void *tensors[KM_MAX_TENSORS]; // `run` alone has its outputs here too
    void *owned[KM_MAX_TENSORS];         // set where a tensor does not simply repeat
} input_data;

// May be called on many threads at once. Views get NaN in their gaps.
void make_inputs(const options *chosen, const km_plan_info *info, int spread, input_data *data);
void free_inputs(input_data *data);
// Releases the memory that all inputs share.
void free_pools(void);

// The byte that, repeated, is a NaN of a float type.
uint8_t nan_byte(km_type type);

#endif
