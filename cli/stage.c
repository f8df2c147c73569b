#include "stage.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CANARY_BYTES = 1024, FILL_BYTES = 1 << 16, VECTOR_BYTES = 16 };

static size_t round_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit * unit;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool is_on_host(const stage *place) {
    return km_device_describe(place->device)->target == KM_C;
}

static bool is_isolated(const stage *place) {
    return place->chosen->isolate || place->is_bare;
}

// A CPU has no memory checker at hand, so with --isolate its regions lie between unmapped pages.
static bool is_fenced(const stage *place) {
    return place->chosen->isolate && is_on_host(place);
}

static void release(const stage *place, arena *room) {
    if (room->buffer.memory && is_fenced(place))
        munmap(room->buffer.memory, room->bytes);
    else
        km_buffer_free(place->device, room->buffer);
    *room = (arena){0};
}

static km_status reserve(const stage *place, arena *room, size_t bytes) {
    if (bytes <= room->bytes)
        return KM_OK;
    release(place, room);
    km_status status = km_buffer_allocate(place->device, bytes, &room->buffer);
    *room = status == KM_OK ? (arena){room->buffer, bytes} : (arena){0};
    return status;
}

// Odd seeds put the region against the fence behind it, even ones against the one before.
static region fence(const stage *place, arena *room, size_t bytes, size_t alignment, size_t shift) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t inside = round_up(bytes + shift + 1, page);
    char *memory = mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + page, inside, PROT_READ | PROT_WRITE) != 0)
        die(EXIT_FAILED, "out of memory");
    *room = (arena){{memory, 0}, inside + 2 * page};
    size_t unit = shift ? shift : alignment;
    size_t before = place->chosen->seed % 2 ? inside - round_up(bytes, unit) : shift;
    return (region){{memory, page + before}, before, bytes, inside - before - bytes};
}

// An allocation of just the region's size, whose limits a memory checker knows.
static km_status isolate(stage *place, int index, size_t bytes, size_t alignment, size_t shift) {
    arena *room = &place->arenas[index];
    release(place, room);
    if (is_fenced(place)) {
        place->regions[index] = fence(place, room, bytes, alignment, shift);
        return KM_OK;
    }
    km_status status = reserve(place, room, shift + (bytes ? bytes : 1));
    place->regions[index] = (region){advance(room->buffer, shift), shift, bytes, 0};
    return status;
}

static size_t guarded_bytes(size_t bytes) {
    return round_up(bytes, BLOCK_BYTES) + 2 * (size_t)CANARY_BYTES;
}

static region guarded(km_buffer start, size_t bytes, size_t shift) {
    size_t before = CANARY_BYTES + shift;
    return (region){advance(start, before), before, bytes, guarded_bytes(bytes) - before - bytes};
}

// Repeats the first `filled` bytes up to `total`.
static km_status repeat(km_device *device, km_buffer start, size_t filled, size_t total) {
    km_status status = KM_OK;
    for (; filled < total && status == KM_OK; filled *= 2)
        status =
            km_buffer_copy(device, advance(start, filled), start, smaller(filled, total - filled));
    return status;
}

static km_status write_periodic(km_device *device, km_buffer to, const void *from, size_t period,
                                size_t total) {
    km_status status = km_buffer_write(device, to, from, smaller(period, total));
    return status == KM_OK ? repeat(device, to, period, total) : status;
}

static km_status fill(km_device *device, km_buffer to, uint8_t byte, size_t bytes) {
    static uint8_t pattern[FILL_BYTES];
    memset(pattern, byte, smaller(bytes, FILL_BYTES));
    return write_periodic(device, to, pattern, FILL_BYTES, bytes);
}

km_status poison(const stage *place, int index, uint8_t byte) {
    const region *span = &place->regions[index];
    return fill(place->device, region_start(span), byte, span->before + span->bytes + span->after);
}

static km_status write_input(const stage *place, int index, uint8_t canary,
                             const input_data *inputs) {
    const region *span = &place->regions[index];
    km_status status = fill(place->device, region_start(span), canary, span->before);
    if (status == KM_OK)
        status = fill(place->device, advance(span->buffer, span->bytes), canary, span->after);
    if (status == KM_OK)
        status = write_periodic(place->device, span->buffer, inputs->tensors[index],
                                inputs->owned[index] ? span->bytes : PERIOD_BYTES, span->bytes);
    return status;
}

// `offset` is its place in the first arena, unless it is isolated.
static km_status stage_tensor(stage *place, const km_tensor *tensor, int index,
                              const input_data *inputs, size_t offset) {
    if (place->is_bare && is_on_host(place)) {
        place->regions[index] =
            (region){{(void *)inputs->tensors[index], 0}, .bytes = tensor->bytes};
        return KM_OK;
    }
    size_t shift = place->chosen->misalign ? km_type_size(tensor->type) : 0;
    km_status status = KM_OK;
    if (is_isolated(place))
        status = isolate(place, index, tensor->bytes, VECTOR_BYTES, shift);
    else
        place->regions[index] =
            guarded(advance(place->arenas[0].buffer, offset), tensor->bytes, shift);
    return status == KM_OK && tensor->role != KM_OUTPUT
               ? write_input(place, index, nan_byte(tensor->type), inputs)
               : status;
}

size_t tensor_set_bytes(const km_plan_info *info) {
    size_t bytes = 0;
    for (int i = 0; i < info->tensor_count; i++)
        bytes += guarded_bytes(info->tensors[i].bytes);
    return bytes;
}

km_status stage_tensors(stage *place, const km_plan_info *info, const input_data *inputs,
                        int sets) {
    place->set_bytes = tensor_set_bytes(info);
    size_t total = place->set_bytes * (size_t)sets, used = 0;
    km_status status = is_isolated(place) ? KM_OK : reserve(place, &place->arenas[0], total);
    for (int i = 0; i < info->tensor_count && status == KM_OK; i++) {
        status = stage_tensor(place, &info->tensors[i], i, inputs, used);
        used += guarded_bytes(info->tensors[i].bytes);
    }
    return status == KM_OK ? repeat(place->device, place->arenas[0].buffer, used, total) : status;
}

static km_status stage_one(stage *place, int index, size_t bytes) {
    if (is_isolated(place))
        return isolate(place, index, bytes, BLOCK_BYTES, 0);
    km_status status = reserve(place, &place->arenas[index], guarded_bytes(bytes));
    place->regions[index] = guarded(place->arenas[index].buffer, bytes, 0);
    return status;
}

km_status stage_scratch(stage *place, const km_plan_info *info) {
    km_status status = stage_one(place, WORKSPACE, info->workspace_bytes);
    return status == KM_OK && !place->is_bare ? stage_one(place, PACKED, info->packed_bytes)
                                              : status;
}

void stage_buffers(const stage *place, const km_plan_info *info, int set, km_buffer buffers[]) {
    for (int i = 0; i < info->tensor_count; i++)
        buffers[i] = advance(place->regions[i].buffer, (size_t)set * place->set_bytes);
}

km_status run_staged(const stage *place, const km_plan *plan, int set, void *stream) {
    km_buffer buffers[KM_MAX_TENSORS];
    stage_buffers(place, km_plan_describe(plan), set, buffers);
    return km_plan_run(plan, buffers, place->regions[WORKSPACE].buffer, stream);
}

km_status pack_staged(const stage *place, km_plan *plan) {
    km_buffer buffers[KM_MAX_TENSORS];
    stage_buffers(place, km_plan_describe(plan), 0, buffers);
    return km_plan_pack(plan, buffers, place->regions[PACKED].buffer, NULL);
}

km_status read_staged(const stage *place, int index, void *to) {
    const region *span = &place->regions[index];
    return span->buffer.memory == to ? KM_OK
                                     : km_buffer_read(place->device, to, span->buffer, span->bytes);
}

void free_stage(stage *place) {
    for (int i = 0; i < REGION_COUNT; i++)
        release(place, &place->arenas[i]);
}
