// Device memory for a case: each tensor between canaries, in arenas that are kept and reused.
#ifndef CLI_STAGE_H
#define CLI_STAGE_H

#include "data.h"

typedef struct arena {
    km_buffer buffer;
    size_t bytes;
} arena;

// `bytes` at `buffer`, with canaries before and after.
typedef struct region {
    km_buffer buffer;
    size_t before, bytes, after;
} region;

enum { WORKSPACE = KM_MAX_TENSORS, PACKED, REGION_COUNT };

typedef struct stage {
    const options *chosen;
    km_device *device;
    bool is_bare; // for one real run: no canaries, and a CPU works on the caller's tensors in place
    arena arenas[REGION_COUNT]; // tensors share the first, unless they are isolated
    region regions[REGION_COUNT];
    size_t set_bytes; // from one copy of all tensors to the next
} stage;

// The bytes that one copy of all tensors takes, canaries included.
size_t tensor_set_bytes(const km_plan_info *info);
// Lays out the tensors and writes the inputs, `sets` times over.
km_status stage_tensors(stage *place, const km_plan_info *info, const input_data *inputs, int sets);
// Lays out the plan's workspace and packed memory.
km_status stage_scratch(stage *place, const km_plan_info *info);
// Fills a region and its canaries.
km_status poison(const stage *place, int index, uint8_t byte);
void stage_buffers(const stage *place, const km_plan_info *info, int set, km_buffer buffers[]);
km_status run_staged(const stage *place, const km_plan *plan, int set, void *stream);
km_status pack_staged(const stage *place, km_plan *plan);
// Copies a tensor, with its gaps, to host memory.
km_status read_staged(const stage *place, int index, void *to);
void free_stage(stage *place);

static inline km_buffer advance(km_buffer buffer, size_t bytes) {
    return (km_buffer){buffer.memory, buffer.offset + bytes};
}

static inline km_buffer region_start(const region *span) {
    return (km_buffer){span->buffer.memory, span->buffer.offset - span->before};
}

#endif
