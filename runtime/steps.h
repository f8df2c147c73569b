// The steps that a variant builds, as the runtime keeps them.
#ifndef KM_STEPS_H
#define KM_STEPS_H

#include "base.h"

enum { KM_MAX_ARGUMENTS = 128, KM_MAX_TENSOR_MAPS = 8, KM_SCRATCH_ALIGNMENT = 128 };
enum { KM_SCRATCH_SLOT = KM_MAX_SLOTS }; // every thread's CPU scratch, end to end

typedef struct km_argument {
    enum km_argument_kind {
        KM_BUFFER_ARGUMENT,
        KM_VALUE_ARGUMENT,
        KM_TENSOR_MAP_ARGUMENT,
        KM_IMAGE_ARGUMENT,
    } kind;
    int slot;
    void *data; // the value, a km_tensor_map or an image's pixels
    size_t bytes;
    void *image; // over the packed memory, while the plan is packed
    struct km_argument *next;
} km_argument;

typedef struct km_piece {
    int section;
    const char *text;
    struct km_piece *next;
} km_piece;

typedef struct km_step {
    bool packing;
    bool reads_image; // so it runs only in a packed plan, in place of the step before it
    km_cpu_step cpu;
    int workers;    // the threads that it is worth waking
    int slot_count; // of its plan

    const char *name;
    km_piece *pieces, *last_piece; // joined only when the source is needed
    km_argument *arguments, *last_argument;
    int argument_count, tensor_map_count;
    km_launch launch;
    struct km_module *module; // once prepared
} km_step;

// A slot that the variant added: part of the workspace, or of the packed memory.
typedef struct km_region {
    bool packed;
    size_t offset, bytes;
} km_region;

typedef struct km_size {
    const char *name;
    int64_t value;
    struct km_size *next;
} km_size;

typedef struct km_setting {
    const km_variant *variant;
    double microseconds;
    int knobs[KM_MAX_KNOBS];
} km_setting;

struct km_steps {
    const km_job *job;
    km_setting setting;
    bool open_pin;
    bool has_source; // printing it is most of a build, and waits until it is needed

    km_arena arena;
    km_status status;
    size_t alignment; // of each region
    int threads;
    km_text line; // km_kernel_print's, while a variant builds

    bool bakes_all, records_sizes;
    km_size *sizes;
    const km_steps *probes; // the same knobs, built for other values of a pin's open keys
    int probe_count;

    int count;
    km_step list[KM_MAX_STEPS];
    bool needs_alignment;
    int tensor_count, slot_count;
    km_region regions[KM_MAX_SLOTS];
    size_t workspace_bytes, scratch_bytes, packed_bytes; // laid out in this order
};

km_status km_steps_build(km_steps *steps, const km_job *job, const km_setting *setting);
// With room to align the start, and for packed slots, which lie here until km_plan_pack.
size_t km_steps_workspace(const km_steps *steps);
// Appends the step's source, with `name` as its entry point.
void km_step_source(const km_step *step, const char *name, km_text *source);

#endif
