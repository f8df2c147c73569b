// What variants call to describe their steps.
#include "steps.h"

#include <string.h>

// Below this, waking other threads costs more than it saves.
#define MICROSECONDS_PER_WORKER 2.0
#define MICROSECONDS_PER_WORKER_OF_FEW 1.2 // a small team starts sooner
enum { SCRATCH_GAP_BYTES = 256 << 10 };

// Only the first failure is kept, with its message.
static void fail(km_steps *steps, km_status status, const char *message) {
    if (steps->status == KM_OK)
        steps->status = KM_FAIL(status, "%s", message);
}

static void *keep(km_steps *steps, void *memory) {
    if (!memory)
        fail(steps, KM_NO_MEMORY, "out of memory");
    return memory;
}

static km_step *add_step(km_steps *steps) {
    if (steps->count == KM_MAX_STEPS)
        fail(steps, KM_UNSUPPORTED, "it needs more steps than a plan can hold");
    return steps->status == KM_OK ? &steps->list[steps->count++] : NULL;
}

static km_step *latest_step(km_steps *steps) {
    if (steps->count == 0)
        fail(steps, KM_INVALID, "the variant adds to a step before it starts one");
    return steps->status == KM_OK ? &steps->list[steps->count - 1] : NULL;
}

static size_t padded(km_steps *steps, size_t bytes) {
    if (bytes > (uint64_t)KM_MAX_TENSOR_BYTES)
        fail(steps, KM_UNSUPPORTED, "it needs more than 2^48 bytes of workspace");
    return (bytes + steps->alignment - 1) / steps->alignment * steps->alignment;
}

static int add_region(km_steps *steps, bool packed, size_t bytes) {
    if (steps->slot_count == KM_MAX_SLOTS) {
        fail(steps, KM_UNSUPPORTED, "it needs more slots than a plan can hold");
        return 0;
    }
    size_t *total = packed ? &steps->packed_bytes : &steps->workspace_bytes;
    steps->regions[steps->slot_count] = (km_region){packed, *total, bytes};
    *total += padded(steps, bytes);
    return steps->slot_count++;
}

int km_add_workspace(km_steps *steps, size_t bytes) {
    return add_region(steps, false, bytes);
}

int km_add_packed(km_steps *steps, size_t bytes) {
    return add_region(steps, true, bytes);
}

size_t km_slot_bytes(const km_steps *steps, int slot) {
    return steps->regions[slot].bytes;
}

void km_mark_packing(km_steps *steps) {
    km_step *step = latest_step(steps);
    if (step)
        step->packing = true;
}

void km_need_alignment(km_steps *steps) {
    steps->needs_alignment = true;
}

static bool has_size(const km_steps *steps, const char *name, int64_t value) {
    for (const km_size *size = steps->sizes; size; size = size->next)
        if (size->value == value && strcmp(size->name, name) == 0)
            return true;
    return false;
}

bool km_bake_size(km_steps *steps, const char *name, int64_t value) {
    if (steps->records_sizes) {
        km_size size = {keep(steps, km_arena_copy(&steps->arena, name, strlen(name))), value,
                        steps->sizes};
        if (size.name)
            steps->sizes = keep(steps, km_arena_copy(&steps->arena, &size, sizeof size));
    }
    for (int i = 0; i < steps->probe_count; i++)
        if (!has_size(&steps->probes[i], name, value))
            return false;
    return steps->bakes_all || steps->probe_count > 0;
}

void km_add_cpu_step(km_steps *steps, const km_cpu_step *step) {
    km_step *added = add_step(steps);
    if (!added)
        return;
    added->cpu = *step;
    added->cpu.arguments =
        keep(steps, km_arena_copy(&steps->arena, step->arguments, step->argument_bytes));
    double worth = step->microseconds /
                   (steps->threads <= 4 ? MICROSECONDS_PER_WORKER_OF_FEW : MICROSECONDS_PER_WORKER);
    int64_t workers = worth < steps->threads ? (int64_t)worth : steps->threads;
    added->workers = (int)km_max(km_min(workers, step->items), 1);
    // A core prefetches far past the end of its scratch, which would take lines from the next.
    int64_t bytes = (int64_t)step->scratch_bytes;
    if (added->workers > 1 && steps->job->max_workspace_bytes == SIZE_MAX)
        bytes += km_min(2 * bytes, SCRATCH_GAP_BYTES);
    added->cpu.scratch_bytes = (size_t)km_round_up(bytes, KM_SCRATCH_ALIGNMENT);
    size_t scratch = padded(steps, added->cpu.scratch_bytes * (size_t)added->workers);
    if (scratch > steps->scratch_bytes)
        steps->scratch_bytes = scratch;
}

void km_add_kernel(km_steps *steps, const char *name) {
    km_step *step = add_step(steps);
    if (step)
        step->name = keep(steps, km_arena_copy(&steps->arena, name, strlen(name)));
}

// With `text_bytes`, the piece is followed by that much room for text of its own.
static km_piece *add_piece(km_steps *steps, int section, size_t text_bytes) {
    if (section < 0 || section >= KM_SECTION_COUNT)
        fail(steps, KM_INVALID, "the variant names a section that does not exist");
    km_step *step = latest_step(steps);
    km_piece *piece = step && steps->has_source
                          ? keep(steps, km_arena_take(&steps->arena, sizeof *piece + text_bytes))
                          : NULL;
    if (piece) {
        *piece = (km_piece){.section = section, .text = (const char *)(piece + 1)};
        *(step->pieces ? &step->last_piece->next : &step->pieces) = piece;
        step->last_piece = piece;
    }
    return piece;
}

void km_kernel_fragment(km_steps *steps, int section, const char *text) {
    km_piece *piece = add_piece(steps, section, 0);
    if (piece)
        piece->text = text;
}

void km_kernel_print(km_steps *steps, int section, const char *format, ...) {
    if (!steps->has_source)
        return;
    km_text *line = &steps->line;
    line->size = 0;
    va_list arguments;
    va_start(arguments, format);
    km_text_vprint(line, format, arguments);
    va_end(arguments);
    km_piece *piece = keep(steps, line->failed ? NULL : line->data)
                          ? add_piece(steps, section, line->size + 1)
                          : NULL;
    if (piece)
        memcpy(piece + 1, line->data, line->size);
}

static void add_argument(km_steps *steps, enum km_argument_kind kind, int slot, const void *data,
                         size_t bytes) {
    km_step *step = latest_step(steps);
    if (!step)
        return;
    step->tensor_map_count += kind == KM_TENSOR_MAP_ARGUMENT;
    if (++step->argument_count > KM_MAX_ARGUMENTS || step->tensor_map_count > KM_MAX_TENSOR_MAPS)
        fail(steps, KM_UNSUPPORTED, "its kernel has too many arguments");
    if (kind != KM_VALUE_ARGUMENT && (slot < 0 || slot >= steps->slot_count))
        fail(steps, KM_INVALID, "the variant passes a slot that does not exist");
    km_argument *added = keep(steps, km_arena_take(&steps->arena, sizeof *added));
    if (!added)
        return;
    void *copy = data ? keep(steps, km_arena_copy(&steps->arena, data, bytes)) : NULL;
    *added = (km_argument){kind, slot, copy, bytes, NULL, NULL};
    *(step->arguments ? &step->last_argument->next : &step->arguments) = added;
    step->last_argument = added;
}

void km_kernel_buffer(km_steps *steps, int slot) {
    add_argument(steps, KM_BUFFER_ARGUMENT, slot, NULL, 0);
}

void km_kernel_value(km_steps *steps, const void *value, size_t bytes) {
    add_argument(steps, KM_VALUE_ARGUMENT, 0, value, bytes);
}

void km_kernel_tensor_map(km_steps *steps, const km_tensor_map *map) {
    if (map->rank < 1 || map->rank > KM_COUNT(map->shape))
        fail(steps, KM_INVALID, "a tensor map has one to five axes");
    add_argument(steps, KM_TENSOR_MAP_ARGUMENT, map->slot, map, sizeof *map);
}

void km_kernel_image(km_steps *steps, int slot, size_t pixels) {
    add_argument(steps, KM_IMAGE_ARGUMENT, slot, &pixels, sizeof pixels);
    km_step *step = latest_step(steps);
    if (step)
        step->reads_image = true;
}

void km_kernel_launch(km_steps *steps, const km_launch *launch) {
    if (launch->blocks > INT32_MAX)
        fail(steps, KM_UNSUPPORTED, "it needs more than 2^31 blocks");
    if (launch->threads > steps->job->device->max_threads)
        fail(steps, KM_UNSUPPORTED, "the device lacks blocks of as many threads as it needs");
    km_step *step = latest_step(steps);
    if (step)
        step->launch = *launch;
}

km_status km_steps_build(km_steps *steps, const km_job *job, const km_setting *setting) {
    steps->job = job;
    steps->setting = *setting;
    steps->threads = job->device->units;
    steps->tensor_count = steps->slot_count = job->tensor_count;
    setting->variant->build(job, setting->knobs, steps);
    km_text_free(&steps->line);
    int kept = 0;
    for (km_step *step = steps->list; step < steps->list + steps->count; step++) {
        step->slot_count = steps->slot_count;
        if (step->cpu.items > 0 || step->launch.blocks > 0)
            steps->list[kept++] = *step;
    }
    steps->count = kept;
    return steps->status;
}

size_t km_steps_workspace(const km_steps *steps) {
    size_t bytes = steps->workspace_bytes + steps->scratch_bytes + steps->packed_bytes;
    return bytes ? bytes + steps->alignment : 0;
}

static bool is_repeat(const km_step *step, const km_piece *piece) {
    const km_piece *first = step->pieces;
    while (first->text != piece->text || first->section != piece->section)
        first = first->next;
    return first != piece;
}

void km_step_source(const km_step *step, const char *name, km_text *source) {
    km_text_print(source, "#define KM_ENTRY %s\n", name);
    for (int section = 0; section < KM_SECTION_COUNT; section++)
        for (const km_piece *piece = step->pieces; piece; piece = piece->next)
            if (piece->section == section && !is_repeat(step, piece))
                km_text_add(source, km_span_of(piece->text));
}
