// kernmill: pick a generated kernel by name, plan it for a problem and run it.
#ifndef KERNMILL_H
#define KERNMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define KM_API __attribute__((visibility("default")))
#else
#define KM_API
#endif

#define KM_VERSION "0.1.0"

enum {
    KM_MAX_RANK = 8,
    KM_MAX_POST_STEPS = 16,
    KM_MAX_TENSORS = 32,
    KM_MAX_PROBLEM_BYTES = 4096,
    KM_MAX_NAME_BYTES = 160,
    KM_MAX_MESSAGE_BYTES = 256,
};
#define KM_MAX_TENSOR_BYTES (INT64_C(1) << 48)

// ---- Errors

typedef enum km_status {
    KM_OK,
    KM_INVALID,     // bad input: a query, problem, file or argument
    KM_UNSUPPORTED, // valid, but no matching variant runs it under these options
    KM_NO_DEVICE,   // a driver, compiler library or device is missing
    KM_NO_MEMORY,
    KM_COMPILE_FAILED,
    KM_DEVICE_FAILED,
} km_status;

// The cause of this thread's latest failure; valid until its next one.
KM_API const char *km_last_error(void);
KM_API const char *km_version(void);

// ---- Types and targets

typedef enum km_type {
    KM_FP32,
    KM_FP16,
    KM_BF16,
    KM_FP8,
    KM_FP8_FNUZ,
    KM_I8,
    KM_U8,
    KM_I32, // outputs and biases only
    KM_TYPE_COUNT,
} km_type;

typedef enum km_target { KM_C, KM_HIP, KM_OPENCL, KM_TARGET_COUNT } km_target;

KM_API const char *km_type_name(km_type type);
KM_API km_status km_type_from_name(const char *name, km_type *type);
KM_API size_t km_type_size(km_type type);
KM_API bool km_type_is_integer(km_type type);
// One element of host memory. Writing rounds to nearest even, and saturates as kernels do.
KM_API double km_element_read(km_type type, const void *elements, int64_t index);
KM_API void km_element_write(km_type type, void *elements, int64_t index, double value);
// The same for the first `count` elements.
KM_API void km_elements_read(km_type type, const void *elements, size_t count, double values[]);
KM_API void km_elements_write(km_type type, void *elements, size_t count, const double values[]);

KM_API const char *km_target_name(km_target target);
KM_API km_status km_target_from_name(const char *name, km_target *target);

// What the conversions of kernmill_names.h are made from. A table ends with a NULL name.
typedef struct km_spelling {
    const char *name;
    const char *aliases; // joined by ','
} km_spelling;

KM_API km_status km_spelling_find(const char *what, const km_spelling spellings[], const char *name,
                                  int *index);

// ---- Catalogs: constant data that kernmill-gen writes

typedef struct km_catalog km_catalog;

typedef struct km_instance {
    const char *name; // op/layout/type/target/variant
    const char *op, *layout, *variant;
    km_type type;
    km_target target;
    int rank;                 // of the layout, or 0 where it takes any
    const char *summary;      // what the variant does
    const char *const *edges; // problems at the variant's own limits, ending in NULL
} km_instance;

// Visits every instance that the query matches; `instance` lasts for one call. With a NULL
// `visit`, it only tells whether any matches.
KM_API km_status km_catalog_list(const km_catalog *catalog, const char *query,
                                 void (*visit)(const km_instance *instance, void *user),
                                 void *user);
// The one target that a query runs on: `c` where it leaves the target open.
KM_API km_status km_query_target(const km_catalog *catalog, const char *query, km_target *target);

// ---- Devices

typedef struct km_device km_device;

// Must call task(argument, i) once for each i below count, and return when all have.
typedef void km_parallel_for(void *user, int count, void (*task)(void *argument, int index),
                             void *argument);

// All zero, or NULL, gives the defaults.
typedef struct km_device_options {
    const char *cache_folder; // default: $KERNMILL_CACHE, else the user's cache folder
    bool no_cache;
    bool keep_kernels; // loaded until the device closes, for graphs that outlive their plans
    int threads;       // default: OpenMP's count
    km_parallel_for *parallel_for;
    void *parallel_for_user;
} km_device_options;

typedef enum km_vendor { KM_OTHER_VENDOR, KM_NVIDIA, KM_AMD } km_vendor;

typedef struct km_device_info {
    km_target target;
    km_vendor vendor;
    int index;
    bool is_gpu;
    const char *name;
    const char *arch;        // "sm_90", "gfx942" or ""; on `c`, $KERNMILL_ISA or ""
    const char *extensions;  // OpenCL's list, else ""
    int units;               // threads, multiprocessors or compute units
    int wave;                // lanes that run in step, or 0 where unknown
    int max_threads;         // per block
    double gigahertz;        // of the clock
    double bytes_per_second; // of main memory, estimated
    size_t block_shared_bytes, unit_shared_bytes;
    size_t l1_bytes, l2_bytes;
    size_t image_buffer_pixels; // the limit of an OpenCL image over a buffer; 0 without images
} km_device_info;

enum { KM_DEFAULT_DEVICE = -1 }; // the target's first GPU, else its first device

KM_API km_status km_device_count(km_target target, int *count);
KM_API km_status km_device_open(km_target target, int index, const km_device_options *options,
                                km_device **device);
#ifdef __GNUC__
// A program that only ever opens KM_C, and says so in the call, links no GPU back end.
KM_API km_status km_device_open_c(km_target target, int index, const km_device_options *options,
                                  km_device **device);
#define km_device_open(target, ...)                                                                \
    (__builtin_constant_p(target) && (target) == KM_C ? km_device_open_c                           \
                                                      : km_device_open)(target, __VA_ARGS__)
#endif
// The calling thread's current HIP device or CUDA context.
KM_API km_status km_device_wrap_hip(const km_device_options *options, km_device **device);
// Takes a cl_context and a cl_device_id, and retains both.
KM_API km_status km_device_wrap_opencl(void *context, void *device_id,
                                       const km_device_options *options, km_device **device);
// A stand-in for a chip that need not be present: its plans give source and binaries but never
// run. `arch` may be NULL for the target's plainest device.
KM_API km_status km_device_open_offline(km_target target, const char *arch,
                                        const km_device_options *options, km_device **device);
KM_API const km_device_info *km_device_describe(const km_device *device);
// A device lives on until its last plan is destroyed.
KM_API void km_device_close(km_device *device);

// Host pointer, device pointer or cl_mem, and a byte offset into it.
typedef struct km_buffer {
    void *memory;
    size_t offset;
} km_buffer;

// For programs with no GPU code of their own. These use the device's own stream or queue, the one
// that a NULL `stream` means, and copies return when they are done.
KM_API km_status km_buffer_allocate(km_device *device, size_t bytes, km_buffer *buffer);
KM_API void km_buffer_free(km_device *device, km_buffer buffer);
KM_API km_status km_buffer_write(km_device *device, km_buffer to, const void *from, size_t bytes);
KM_API km_status km_buffer_read(km_device *device, void *to, km_buffer from, size_t bytes);
KM_API km_status km_buffer_copy(km_device *device, km_buffer to, km_buffer from, size_t bytes);
KM_API km_status km_device_wait(km_device *device);

// Queues work on `stream` through km_plan_run.
typedef km_status km_enqueue(void *user, void *stream);
// Times what `enqueue` queues, `repeats` times over; as a replayed graph where the device has them.
KM_API km_status km_device_time(km_device *device, km_enqueue *enqueue, void *user, int repeats,
                                double microseconds[]);

// ---- Problems and files

typedef struct km_list {
    int count;
    int64_t values[KM_MAX_RANK];
} km_list;

typedef struct km_list_pair {
    km_list left, right;
} km_list_pair;

typedef struct km_view {
    const char *tensor;
    km_list strides;
} km_view;

// The keys of every op: the first member of each generated problem struct.
typedef struct km_common_keys {
    const char *kind; // set by the struct's KM_<KIND>_PROBLEM initializer
    const char *post; // as in problem text, or NULL
    bool has_out;     // set by the initializer; without it `out` is ignored
    km_type out;      // KM_TYPE_COUNT, as the initializer leaves it, is the query's type
    bool round_trunc;
    bool math_tf32;
    int32_t zero, out_zero;
    const km_view *views;
    int view_count;
} km_common_keys;

#define KM_COMMON_KEYS(kind)                                                                       \
    { kind, NULL, true, KM_TYPE_COUNT, false, false, 0, 0, NULL, 0 }

typedef struct km_problem_line {
    int line;
    const char *class_name, *label; // "" where the line has none
    const char *problem;
} km_problem_line;

// Reads a problem file into one allocation, to be released with km_free.
KM_API km_status km_problem_file_read(const char *path, km_problem_line **lines, size_t *count);
KM_API void km_free(void *memory);

typedef struct km_bytes {
    const void *data;
    size_t size;
} km_bytes;

// Replaces a plain file with the parts joined, whole or not at all. A link is followed, a
// read-only file is refused, and the file becomes no more open to others than it was.
KM_API km_status km_file_replace(const char *path, const km_bytes parts[], int count);

// ---- Plans

typedef struct km_plan km_plan;
typedef struct km_tuning km_tuning;

typedef enum km_specialize {
    KM_SPECIALIZE_DEFAULT, // the op's own habit
    KM_SPECIALIZE_SHAPE,
    KM_SPECIALIZE_NONE,
} km_specialize;

// All zero, or NULL, gives the defaults.
typedef struct km_plan_options {
    km_specialize specialize;
    bool cap_workspace;
    size_t max_workspace_bytes;
    const km_tuning *tuning;
    bool never_compile;
    bool aligned_only; // every tensor will start at a multiple of 16 bytes; others may be refused
    bool will_pack;    // km_plan_pack will be called, so the choice may ignore the cost of packing
    const char *knobs; // one candidate's settings, as km_candidate gives them
} km_plan_options;

typedef enum km_role { KM_INPUT, KM_CONSTANT, KM_OUTPUT } km_role; // constants can be packed

typedef struct km_tensor {
    const char *name;
    km_role role;
    km_type type;
    int rank;
    char axes[KM_MAX_RANK + 1]; // a letter for each, outermost first
    int64_t shape[KM_MAX_RANK];
    int64_t strides[KM_MAX_RANK]; // in elements
    int64_t elements;             // the product of the shape
    size_t bytes;                 // from the first element to the end of the last
    char merged_axis;             // a file may merge this axis into the next; or 0
    char optional_axis;           // a file leaves this axis out where its extent is 1; or 0
    bool may_be_output;           // may be the very same memory as the output that takes `post`
    double low, high;             // the range of inputs for checks; equal for the type's default
} km_tensor;

typedef struct km_plan_info {
    const char *name;    // op/layout/type/target/variant
    const char *knobs;   // the variant's settings: "name:value,name:value"
    const char *problem; // in canonical form
    km_type type;
    int tensor_count; // the op's inputs, its outputs, then bias, p0, p1...
    const km_tensor *tensors;
    size_t workspace_bytes;
    size_t packed_bytes; // 0 where packing gains nothing
    int step_count;
    double operations, bytes_moved;
    double estimated_microseconds;
    double tolerance;        // on relative L2 error; 0 where results are exact
    const char *tuning_note; // why a tuning entry was skipped, or NULL
} km_plan_info;

// Validates and chooses; compiles nothing.
KM_API km_status km_plan_create(const km_catalog *catalog, km_device *device, const char *query,
                                const char *problem, const km_plan_options *options,
                                km_plan **plan);
// The same from an op's generated struct: pass the address of its `common`.
KM_API km_status km_plan_create_typed(const km_catalog *catalog, km_device *device,
                                      const char *query, const km_common_keys *problem,
                                      const km_plan_options *options, km_plan **plan);
KM_API const km_plan_info *km_plan_describe(const km_plan *plan);
// The index of a tensor in km_plan_info.tensors, or -1.
KM_API int km_plan_tensor(const km_plan *plan, const char *name);
// Compiles or loads. Plans may be prepared on many threads at once.
KM_API km_status km_plan_prepare(km_plan *plan);
// Rearranges the KM_CONSTANT tensors into `packed`, which later runs use in place of doing so each
// time. It holds packed_bytes and must outlive those runs. Pack again after a constant changes, or
// pass a NULL memory to stop using it. Not to be called while another thread runs the plan.
KM_API km_status km_plan_pack(km_plan *plan, const km_buffer tensors[], km_buffer packed,
                              void *stream);
// Takes every tensor, in the order of km_plan_info.tensors. `stream` is a hipStream_t, CUstream or
// in-order cl_command_queue; NULL is the default stream, or on OpenCL the device's own queue.
KM_API km_status km_plan_run(const km_plan *plan, const km_buffer tensors[], km_buffer workspace,
                             void *stream);
KM_API void km_plan_destroy(km_plan *plan);

// ---- Looking inside

typedef struct km_candidate {
    char name[KM_MAX_NAME_BYTES];
    char knobs[KM_MAX_NAME_BYTES];
    char refusal[KM_MAX_MESSAGE_BYTES]; // "" where the variant can run the problem
    double estimated_microseconds;
} km_candidate;

// Up to `per_variant` settings of each matching variant, cheapest first, then those that refused.
// Release the array with km_free.
KM_API km_status km_plan_candidates(const km_catalog *catalog, km_device *device, const char *query,
                                    const char *problem, const km_plan_options *options,
                                    int per_variant, km_candidate **candidates, size_t *count);
// Every kernel of a GPU plan as one self-contained file. Release it with km_free.
KM_API km_status km_plan_source(const km_plan *plan, char **source);

typedef struct km_expected {
    double value;     // after `post`; rounded and saturated only where the output is an integer
    double magnitude; // the root of the sum of its terms' squares, carried through `post`
} km_expected;

// The float64 reference for one output element, counted in row-major order of its shape. `tensors`
// are host copies of the inputs, laid out as the plan describes them.
KM_API km_expected km_plan_reference(const km_plan *plan, const void *const tensors[], int output,
                                     int64_t element);

// ---- Tuning tables: the measured choice for each device, name and problem

KM_API km_status km_tuning_create(km_tuning **tuning);
KM_API km_status km_tuning_read(const char *path, km_tuning **tuning);
// Whether the table has an entry for this plan's device, op, layout, type, target and problem.
KM_API bool km_tuning_has(const km_tuning *tuning, const km_plan *plan);
KM_API km_status km_tuning_record(km_tuning *tuning, const km_plan *plan, double microseconds);
// Sorted text, replaced whole or not at all.
KM_API km_status km_tuning_write(const km_tuning *tuning, const char *path);
KM_API void km_tuning_destroy(km_tuning *tuning);

#ifdef __cplusplus
}
#endif
#endif
