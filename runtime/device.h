// Devices, their back ends, and the compiled kernels that they hold.
#ifndef KM_DEVICE_H
#define KM_DEVICE_H

#include <stdatomic.h>

#include "os.h"
#include "steps.h"

typedef struct km_hash {
    uint64_t words[2];
} km_hash;

// One compiled kernel, shared by every plan of a device that has the same source.
typedef struct km_module {
    km_hash source_hash;
    int users;
    km_mutex lock; // held while it is compiled, and by back ends that set arguments on it
    bool ready;
    km_text binary;       // kept on offline devices only
    void *handle, *entry; // the back end's, once loaded
    struct km_module *next;
} km_module;

typedef enum km_copy_way { KM_TO_DEVICE, KM_TO_HOST, KM_WITHIN_DEVICE } km_copy_way;

// Reached only through a back end, so that a program with none but the CPU's links none of it.
typedef struct km_loader {
    // Whether the catalog or the cache holds this step's binary.
    km_status (*is_compiled)(km_device *device, const km_catalog *catalog, const km_step *step,
                             bool ask_cache, bool *compiled);
    // Gives the step its module: a loaded one, the catalog's, the cache's or a newly compiled one.
    km_status (*acquire)(km_device *device, const km_catalog *catalog, km_step *step,
                         bool may_compile);
} km_loader;

extern const km_loader km_module_loader;

// The CPU has no compiler and no modules, so it leaves those members NULL.
typedef struct km_backend {
    km_status (*count)(int *count);
    km_status (*open)(km_device *device, int index);
    void (*close)(km_device *device);

    const km_loader *loader;
    struct km_compiler *compiler; // where that is a library of its own
    // Loads the compiler, and appends what a binary depends on besides its source.
    km_status (*name_compiler)(km_device *device, km_text *name);
    // May load the module as well, and then needs to give a binary only if the device has a cache.
    km_status (*compile)(km_device *device, const char *source, const char *entry,
                         km_module *module, km_text *binary);
    // Whether the compiler breaks when two threads are in it. NULL where it never does.
    bool (*is_fragile)(const km_device *device);
    km_status (*load)(km_device *device, km_span binary, const char *entry, km_module *module);
    void (*unload)(km_device *device, km_module *module);
    km_status (*run)(km_device *device, const km_step *step, const km_buffer slots[], void *stream);

    km_status (*allocate)(km_device *device, size_t bytes, void **memory);
    void (*release)(km_device *device, void *memory);
    // OpenCL's only. The image is a view of the memory, and is released like it.
    km_status (*make_image)(km_device *device, void *memory, void **image);
    km_status (*copy)(km_device *device, km_copy_way way, km_buffer to, km_buffer from,
                      size_t bytes);
    km_status (*wait)(km_device *device);
    km_status (*time)(km_device *device, km_enqueue *enqueue, void *user, int repeats,
                      double microseconds[]);
} km_backend;

extern const km_backend km_cpu_backend, km_nvidia_backend, km_amd_backend, km_opencl_backend;

struct km_device {
    const km_backend *backend;
    km_device_info info;
    char name[128], arch[32];
    km_text extensions;
    bool offline, keeps_kernels;
    size_t alignment; // of workspace and packed slots
    atomic_int users;

    km_parallel_for *parallel_for;
    void *parallel_for_user;

    km_text cache_folder; // empty for none
    km_mutex lock;        // of `modules`
    km_module *modules;

    // The back end's own.
    const struct km_driver *driver;
    void *context, *id, *queue;
    int ordinal;
    bool owns_context;
};

void km_device_retain(km_device *device);
km_status km_nvidia_wrap(km_device *device);
km_status km_amd_wrap(km_device *device);
km_status km_opencl_wrap(km_device *device, void *context, void *id);
// Sets the device's arch, and what is typical of such chips. An empty `arch` is a plain GPU.
km_status km_describe_chip(km_device *device, const char *arch);
// Times by the clock, waiting for the device after each repeat.
km_status km_time_on_host(km_device *device, km_enqueue *enqueue, void *user, int repeats,
                          double microseconds[]);

// ---- Modules

bool km_catalog_has_binaries(const km_catalog *catalog, const km_device *device);
void km_module_release(km_device *device, km_module *module);
void km_modules_close(km_device *device);

// ---- The cache of binaries on disk. A fault in it is only ever a miss.

enum { KM_CACHE_BYTES = 256 << 20 };

km_hash km_hash_of(km_span bytes);
bool km_cache_read(const char *folder, km_hash key, km_text *binary);
// Drops the entries longest unused once the folder's exceed `limit_bytes`.
void km_cache_write(const char *folder, km_hash key, km_span binary, int64_t limit_bytes);

#endif
