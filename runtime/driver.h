// What NVIDIA's driver API and AMD's HIP runtime have in common, as do their compilers.
// Neither vendor's headers are needed to build: the few declarations in use are restated.
#ifndef KM_DRIVER_H
#define KM_DRIVER_H

#include "device.h"

// Every call returns 0 on success. Device addresses and handles are passed as pointers.
typedef struct km_driver {
    int (*init)(unsigned flags);
    int (*count_devices)(int *count);
    int (*attribute)(int *value, int attribute, int device);
    int (*load_module)(void **module, const void *image);
    int (*unload_module)(void *module);
    int (*find_function)(void **function, void *module, const char *name);
    int (*allocate)(void **memory, size_t bytes);
    int (*release)(void *memory);
    int (*copy[3])(void *to, const void *from, size_t bytes); // by km_copy_way
    int (*create_stream)(void **stream, unsigned flags);
    int (*wait_stream)(void *stream);
    int (*destroy_stream)(void *stream);
    int (*create_event)(void **event, unsigned flags);
    int (*record_event)(void *event, void *stream);
    int (*elapsed)(float *milliseconds, void *start, void *end);
    int (*destroy_event)(void *event);
    // Graphs: all or none.
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*instantiate)(void **executable, void *graph, unsigned long long flags);
    int (*launch_graph)(void *executable, void *stream);
    int (*destroy_executable)(void *executable);
    int (*destroy_graph)(void *graph);

    // The back end's own. `enter` makes the device current, and `leave` puts back what was.
    const char *(*explain)(int result);
    int (*enter)(const km_device *device, intptr_t *previous);
    void (*leave)(const km_device *device, intptr_t previous);
} km_driver;

km_status km_driver_check(const km_driver *driver, int result, const char *action);
km_status km_driver_load(km_device *device, km_span binary, const char *entry, km_module *module);
void km_driver_unload(km_device *device, km_module *module);
km_status km_driver_allocate(km_device *device, size_t bytes, void **memory);
void km_driver_release(km_device *device, void *memory);
km_status km_driver_copy(km_device *device, km_copy_way way, km_buffer to, km_buffer from,
                         size_t bytes);
km_status km_driver_wait(km_device *device);
km_status km_driver_time(km_device *device, km_enqueue *enqueue, void *user, int repeats,
                         double microseconds[]);

typedef struct km_kernel_arguments {
    void *pointers[KM_MAX_ARGUMENTS];
    uint64_t addresses[KM_MAX_ARGUMENTS];
} km_kernel_arguments;

static inline uint64_t km_device_address(km_buffer buffer) {
    return (uint64_t)(uintptr_t)buffer.memory + buffer.offset;
}

void km_point_to_arguments(const km_step *step, const km_buffer slots[], km_kernel_arguments *to);

// ---- A vendor's library, loaded on first use and never unloaded

typedef struct km_library {
    const char *missing; // the message for when it is not found
    const char *const *names, *const *folders;
    const km_symbol *symbols;
    int symbol_count;
    void *table;
    km_mutex lock;
    void *handle;
} km_library;

km_status km_library_load(km_library *library);

// ---- NVRTC and hiprtc

typedef struct km_compiler_calls {
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char *const *headers, const char *const *header_names);
    int (*compile)(void *program, int option_count, const char *const *options);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *log);
    int (*binary_size)(void *program, size_t *size);
    int (*binary)(void *program, char *binary);
    int (*destroy)(void **program);
} km_compiler_calls;

enum { KM_MAX_OPTIONS = 16 };

typedef struct km_compiler {
    km_library library; // its table is a km_compiler_calls
    const char *arch_option, *options[KM_MAX_OPTIONS];
} km_compiler;

// A back end's `name_compiler` and `compile`, by its `compiler`.
km_status km_compiler_name(km_device *device, km_text *name);
km_status km_compiler_run(km_device *device, const char *source, const char *entry,
                          km_module *module, km_text *binary);

#endif
