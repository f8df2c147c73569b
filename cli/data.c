#include "data.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tensor.h"

typedef struct value_range {
    double low, high;
    bool whole;
} value_range;

// Inputs are slices of these. A pool never moves: a larger one joins it.
typedef struct pool {
    struct pool *next;
    km_type type;
    value_range range;
    size_t bytes;
    char *memory;
} pool;

static pool *pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

uint8_t nan_byte(km_type type) {
    return type == KM_FP8_FNUZ ? 0x80 : 0xff;
}

static value_range range_of(const options *chosen, const km_tensor *tensor, int spread) {
    bool integer = km_type_is_integer(tensor->type);
    if (tensor->low != tensor->high)
        return (value_range){tensor->low, tensor->high, integer};
    if (!integer && chosen->data != INTEGER_DATA)
        return (value_range){-1, 1, false};
    static const double reaches[] = {128, 8, 2};
    double reach = reaches[chosen->data == INTEGER_DATA ? TINY_SPREAD : spread];
    if (tensor->type == KM_U8)
        return (value_range){0, fmin(2 * reach, 255), true};
    if (tensor->type == KM_I32)
        return (value_range){-reach * reach, reach * reach, true};
    return (value_range){-reach, fmin(reach, 127), true};
}

static void fill_pool(const pool *fresh, uint64_t state) {
    const value_range *range = &fresh->range;
    int64_t count = PERIOD_BYTES / (int64_t)km_type_size(fresh->type);
    for (int64_t i = 0; i < count; i++) {
        double unit = (double)(next_random(&state) >> 11) * 0x1p-53;
        double value = range->low + unit * (range->high - range->low + range->whole);
        km_element_write(fresh->type, fresh->memory, i, range->whole ? floor(value) : value);
    }
    for (size_t at = PERIOD_BYTES; at < fresh->bytes; at += PERIOD_BYTES)
        memcpy(fresh->memory + at, fresh->memory, PERIOD_BYTES);
}

static bool serves(const pool *found, km_type type, value_range range, size_t bytes) {
    return found->type == type && found->range.low == range.low &&
           found->range.high == range.high && found->range.whole == range.whole &&
           found->bytes >= bytes;
}

static const char *find_pool(const options *chosen, km_type type, value_range range, size_t bytes) {
    pthread_mutex_lock(&pools_lock);
    pool *found = pools;
    while (found && !serves(found, type, range, bytes))
        found = found->next;
    if (!found) {
        // Room to spare keeps the pools few, but is too dear for the largest.
        size_t periods = bytes / PERIOD_BYTES + 1;
        periods += periods < 2048 ? periods / 2 : 0;
        found = allocate(1, sizeof(pool));
        *found =
            (pool){pools, type, range, periods * PERIOD_BYTES, allocate(periods, PERIOD_BYTES)};
        fill_pool(found, (uint64_t)chosen->seed * KM_TYPE_COUNT + type);
        pools = found;
    }
    pthread_mutex_unlock(&pools_lock);
    return found->memory;
}

// A type without infinities gets NaN in their place.
static void plant_nonfinite(const km_tensor *tensor, void *memory, uint64_t state) {
    static const double values[] = {NAN, INFINITY, -INFINITY};
    uint64_t first = next_random(&state);
    for (int i = 0; i < 3 && i <= tensor->elements / 64; i++) {
        uint64_t element = next_random(&state) % (uint64_t)tensor->elements;
        int64_t at = element_offset(tensor, (int64_t)element);
        km_element_write(tensor->type, memory, at, values[(first + (uint64_t)i) % 3]);
        if (isfinite(km_element_read(tensor->type, memory, at)))
            km_element_write(tensor->type, memory, at, NAN);
    }
}

static void *copy_with_nan_gaps(const km_tensor *tensor, const void *values) {
    void *view = allocate(tensor->bytes, 1);
    void *dense = allocate((size_t)tensor->elements, km_type_size(tensor->type));
    memset(view, nan_byte(tensor->type), tensor->bytes);
    gather(tensor, dense, values);
    scatter(tensor, view, dense);
    free(dense);
    return view;
}

void make_inputs(const options *chosen, const km_plan_info *info, int spread, input_data *data) {
    *data = (input_data){0};
    uint64_t state = (uint64_t)chosen->seed;
    for (int i = 0; i < info->tensor_count; i++) {
        const km_tensor *tensor = &info->tensors[i];
        size_t start = next_random(&state) % (PERIOD_BYTES / BLOCK_BYTES) * BLOCK_BYTES;
        if (tensor->role == KM_OUTPUT)
            continue;
        value_range range = range_of(chosen, tensor, spread);
        data->tensors[i] = find_pool(chosen, tensor->type, range, start + tensor->bytes) + start;
        // Only the first input: what a weight does to outputs through padding is left open.
        bool nonfinite = chosen->data == NONFINITE_DATA && i == 0 && tensor->elements > 0 &&
                         !km_type_is_integer(tensor->type);
        if (nonfinite || !is_dense(tensor))
            data->tensors[i] = data->owned[i] = copy_with_nan_gaps(tensor, data->tensors[i]);
        if (nonfinite)
            plant_nonfinite(tensor, data->owned[i], state + (uint64_t)tensor->elements);
    }
}

void free_inputs(input_data *data) {
    for (int i = 0; i < KM_MAX_TENSORS; i++)
        free(data->owned[i]);
}

void free_pools(void) {
    while (pools) {
        pool *next = pools->next;
        free(pools->memory);
        free(pools);
        pools = next;
    }
}
