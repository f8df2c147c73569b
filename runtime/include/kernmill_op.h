// What generated code sees of the runtime: how ops describe problems and variants plan steps.
#ifndef KERNMILL_OP_H
#define KERNMILL_OP_H

#include "kernmill.h"

#define KM_TEMPLATE_INTERFACE 1

#ifdef __GNUC__
#define KM_PRINTF(at) __attribute__((format(__printf__, at, (at) + 1)))
#else
#define KM_PRINTF(at)
#endif

enum { KM_MAX_KNOBS = 14, KM_MAX_SLOTS = KM_MAX_TENSORS + 8, KM_MAX_STEPS = 8 };

static inline int64_t km_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t km_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t km_ceil_div(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit;
}

static inline int64_t km_round_up(int64_t value, int64_t unit) {
    return km_ceil_div(value, unit) * unit;
}

static inline int64_t km_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

// ---- A job: one parsed problem under one op, layout and type

typedef struct km_op km_op;

typedef struct km_layout {
    const char *name;    // each tensor's axes, joined by '_'
    const char *aliases; // joined by ','
    int rank;            // the length of the op's rank key, or 0 for any
} km_layout;

typedef enum km_operand {
    KM_NO_OPERAND,
    KM_BIAS_OPERAND,    // the tensor `bias`, along the channel axis
    KM_FULL_OPERAND,    // the output's shape and type, with strides of its own
    KM_CHANNEL_OPERAND, // FP32, along the channel axis
    KM_SCALAR_OPERAND,  // one FP32
} km_operand;

typedef struct km_post_kind {
    const char *name;
    int constant_count;
    km_operand operand; // none, bias, or full; `@channel` and `@scalar` narrow the last
    bool exact;         // keeps an integer sum in integers while no other step came before
    bool internal;      // for km_prepend_post only
    double (*reference)(double v, double p, double a, double b);
} km_post_kind;

typedef struct km_post_step {
    int kind; // index into the catalog's post kinds, which is the order of lib/post.lua
    km_operand operand;
    int tensor; // or -1
    float a, b;
    bool exact; // runs on the integer sum
} km_post_step;

typedef struct km_job {
    const km_catalog *catalog;
    const km_op *op;
    const km_layout *layout;
    const km_device_info *device;
    const void *problem; // the op's generated struct
    km_type type, out;
    bool round_trunc, math_tf32;
    int32_t zero, out_zero;

    bool specialize; // a GPU kernel may bake in any size but the batch
    bool aligned;    // every tensor starts at a multiple of 16 bytes
    bool will_pack;  // constants are packed once, not at every run
    size_t max_workspace_bytes;
    int pin; // the catalog's first pin that this job matches, or -1

    int tensor_count;
    km_tensor tensors[KM_MAX_TENSORS];
    int post_output; // the tensor that takes `post`
    char channel_axes[KM_MAX_RANK + 1];
    int post_count;
    km_post_step post[KM_MAX_POST_STEPS + 2]; // with room for an op's own steps
    double operations;
    double tolerance; // 0 for the output type's default
} km_job;

// Sets the thread's error message and returns KM_INVALID.
KM_API km_status km_invalid(const char *format, ...) KM_PRINTF(1);

// Appends a tensor from its name, role, type, axes and shape, and any file or range hints. Strides
// left at zero become dense; the problem's `NAME.strides` replaces them. Checks every size.
KM_API km_status km_add_tensor(km_job *job, const km_tensor *tensor);
// The same with the axes of the layout's `part`th tensor; extents[i] is that of axis letters[i].
KM_API km_status km_add_layout_tensor(km_job *job, const km_tensor *tensor, int part,
                                      const char *letters, const int64_t extents[]);
// Names the output that takes `post` and its channel axes ("" for none), once all of the op's own
// tensors are added. Appends the tensors that the steps need.
KM_API km_status km_set_post_output(km_job *job, int tensor, const char *channel_axes);
// Puts a step before all others, after km_set_post_output. `tensor` is its full operand, or -1.
KM_API km_status km_prepend_post(km_job *job, const char *kind, float a, int tensor);

// For an axis that the tensor lacks these give 1 and 0.
KM_API int64_t km_extent(const km_tensor *tensor, char axis);
KM_API int64_t km_stride(const km_tensor *tensor, char axis);

// The type of a product's second factor: weights are signed where inputs are unsigned.
static inline km_type km_second_type(km_type type) {
    return type == KM_U8 ? KM_I8 : type;
}

// ---- Offers: the settings under which a variant can run a job

typedef struct km_offers km_offers;

// `knobs` has a value for each of the variant's knob names, and is NULL where it has none.
KM_API void km_offer(km_offers *offers, double microseconds, const int knobs[]);
// Whether an offer at this price could still be taken, which spares work on those that could not.
KM_API bool km_could_win(const km_offers *offers, double microseconds);
// Shown only where the variant makes no offer.
KM_API void km_refuse(km_offers *offers, const char *format, ...) KM_PRINTF(2);

// ---- Steps: what a chosen variant launches, in order
// A failure here, such as a lack of memory, is remembered and fails the plan, so builders check
// nothing. Steps name memory by slot: a tensor's index, or a slot added below.

typedef struct km_steps km_steps;

// Both start at a multiple of 256 bytes and hold stale data.
KM_API int km_add_workspace(km_steps *steps, size_t bytes);
KM_API int km_add_packed(km_steps *steps, size_t bytes);
// The size that one of those two was given; 0 for any other slot below KM_MAX_SLOTS.
KM_API size_t km_slot_bytes(const km_steps *steps, int slot);
// The latest step only fills packed slots from KM_CONSTANT tensors, so km_plan_pack can do it once.
KM_API void km_mark_packing(km_steps *steps);
// These steps rely on job->aligned. The plan then also holds the best steps for the job without
// `aligned` or `specialize`, and runs those when a tensor is not aligned.
KM_API void km_need_alignment(km_steps *steps);
// Whether a GPU kernel gets this size as a constant or as an argument.
KM_API bool km_bake_size(km_steps *steps, const char *name, int64_t value);

// Computes items [begin, end). `scratch` is private to the call and aligned to 64 bytes.
typedef void km_cpu_task(const void *arguments, void *const slots[], int64_t begin, int64_t end,
                         void *scratch);

typedef struct km_cpu_step {
    km_cpu_task *task;
    const void *arguments; // copied, to a multiple of 64 bytes
    size_t argument_bytes;
    int64_t items;
    size_t scratch_bytes;
    double microseconds; // on one thread: short steps wake no others
} km_cpu_step;

KM_API void km_add_cpu_step(km_steps *steps, const km_cpu_step *step);

// A GPU kernel's source is its sections joined in order, so parts can be added in any order.
enum { KM_SECTION_COUNT = 12 };

// Starts a kernel step; the calls below add to it. Its entry point must be called KM_ENTRY, a macro
// that the runtime defines from `name`.
KM_API void km_add_kernel(km_steps *steps, const char *name);
// `text` is constant data. A kernel takes each fragment once.
KM_API void km_kernel_fragment(km_steps *steps, int section, const char *text);
KM_API void km_kernel_print(km_steps *steps, int section, const char *format, ...) KM_PRINTF(3);

// Arguments, in the entry point's order. On OpenCL a buffer is two: cl_mem and ulong byte offset.
KM_API void km_kernel_buffer(km_steps *steps, int slot);
KM_API void km_kernel_value(km_steps *steps, const void *value, size_t bytes);

// A descriptor for NVIDIA's tensor copy engine, innermost axis first, encoded at each launch.
typedef struct km_tensor_map {
    int slot;
    size_t offset; // bytes
    int element_bytes, rank;
    int64_t shape[5], stride_bytes[5]; // stride_bytes[0] is ignored
    int box[5], step[5];
    int swizzle_bytes;      // 0, 32, 64 or 128
    bool tf32;              // rounds FP32 elements to TF32 on their way
    bool im2col;            // box[0] is then channels and box[1] pixels
    int lower[3], upper[3]; // the corners of an im2col window
} km_tensor_map;

KM_API void km_kernel_tensor_map(km_steps *steps, const km_tensor_map *map);
// A packed slot as two OpenCL arguments: an image1d_buffer_t of four 32-bit words a pixel, and the
// ulong byte offset of the slot in it. Only km_plan_pack makes images, so this kernel runs only in
// a packed plan, where it replaces the step before it.
KM_API void km_kernel_image(km_steps *steps, int slot, size_t pixels);

typedef struct km_launch {
    int64_t blocks; // grids have one dimension; a step of no blocks is skipped
    int threads;
    size_t dynamic_shared_bytes; // HIP on NVIDIA only; elsewhere the source declares its own
    int cluster;                 // blocks per cluster, or 0
    bool early;                  // may start before the previous kernel ends, and waits by itself
} km_launch;

KM_API void km_kernel_launch(km_steps *steps, const km_launch *launch);

// ---- The registry

typedef enum km_key_kind {
    KM_INTEGER_KEY,    // int64_t
    KM_REAL_KEY,       // double
    KM_SIZES_KEY,      // km_list, written 3x3
    KM_LIST_KEY,       // km_list, written 0,2
    KM_SIZES_PAIR_KEY, // km_list_pair, written 1x1:0x0; one side alone stands for both
    KM_CHOICE_KEY,     // int, the index among `choices`
} km_key_kind;

typedef struct km_key {
    const char *name;
    km_key_kind kind;
    size_t offset;
    const char *fallback; // the default as problem text; "" for an empty list; NULL if required
    int64_t minimum;      // of each whole number
    bool per_axis;        // as long as the rank key, or one value that the runtime repeats
    const char *choices;  // joined by ','
    const char *help;
} km_key;

typedef struct km_variant {
    const char *name, *summary;
    km_target target;
    const uint8_t *types;     // for each of the op's layouts, a bit per km_type in the catalog
    const char *const *knobs; // names, ending in NULL
    const char *const *edges; // problems, ending in NULL
    void (*offer)(const km_job *job, km_offers *offers);
    void (*build)(const km_job *job, const int knobs[], km_steps *steps);
} km_variant;

struct km_op {
    const char *name;
    const char *kind; // of its problem struct
    size_t problem_bytes;
    const km_key *keys;
    int key_count;
    int rank_key; // the key whose length picks among layouts, or -1
    const km_layout *layouts;
    int layout_count;
    const km_variant *variants;
    int variant_count;
    bool specialize; // its default
    // Checks the problem, adds its tensors and counts its operations.
    km_status (*describe)(km_job *job);
    // One element of an output before `post`. Integer sums are exact, or already wrapped.
    km_expected (*reference)(const km_job *job, const void *const tensors[], int output,
                             const int64_t at[]);
};

typedef struct km_pin {
    const char *query;
    const char *problem; // `*` leaves a value open
} km_pin;

// A GPU kernel compiled during the build, found by the hash of its source.
typedef struct km_binary {
    const char *arch;
    uint64_t source_hash[2];
    const unsigned char *bytes;
    size_t size;
} km_binary;

typedef struct km_binaries {
    const km_binary *entries;
    int count;
} km_binaries;

struct km_catalog {
    int interface_version; // KM_TEMPLATE_INTERFACE
    const km_op *ops;
    int op_count;
    const km_post_kind *post_kinds;
    int post_kind_count;
    const km_pin *pins;
    int pin_count;
    const km_binaries *binaries; // or NULL
    const char *tuning;          // the text of a tuning file, or NULL
};

#endif
