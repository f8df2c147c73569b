// The `hip` target on NVIDIA: the driver API and NVRTC.
#include <stdio.h>

#include "driver.h"

// From cuda.h.
enum {
    DEVICE_MAX_THREADS_PER_BLOCK = 1,
    DEVICE_CLOCK_RATE = 13,
    DEVICE_MULTIPROCESSOR_COUNT = 16,
    DEVICE_MEMORY_CLOCK_RATE = 36,
    DEVICE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    DEVICE_L2_CACHE_SIZE = 38,
    DEVICE_COMPUTE_CAPABILITY_MAJOR = 75,
    DEVICE_COMPUTE_CAPABILITY_MINOR = 76,
    DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
    DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    FUNC_SHARED_SIZE_BYTES = 1,
    FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    LAUNCH_CLUSTER_DIMENSION = 4,
    LAUNCH_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
};

typedef struct launch_attribute {
    int id, unused;
    unsigned value[16];
} launch_attribute;

typedef struct launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    launch_attribute *attributes;
    unsigned attribute_count;
} launch_config;

typedef struct encoded_map {
    _Alignas(128) uint64_t words[16];
} encoded_map;

static const char *explain(int result);
static int enter(const km_device *device, intptr_t *previous);
static void leave(const km_device *device, intptr_t previous);

static struct cuda {
    km_driver common;
    int (*error_string)(int result, const char **text);
    int (*version)(int *version);
    int (*get_device)(int *device, int ordinal);
    int (*device_name)(char *name, int size, int device);
    int (*retain_context)(void **context, int device);
    int (*release_context)(int device);
    int (*current_context)(void **context);
    int (*context_device)(int *device);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*get_function_attribute)(int *value, int attribute, void *function);
    int (*set_function_attribute)(void *function, int attribute, int value);
    int (*launch)(const launch_config *config, void *function, void **arguments, void **extra);
    int (*encode_tiled)(encoded_map *map, int type, unsigned rank, void *address,
                        const uint64_t *shape, const uint64_t *strides, const unsigned *box,
                        const unsigned *steps, int interleave, int swizzle, int promotion,
                        int fill);
    int (*encode_im2col)(encoded_map *map, int type, unsigned rank, void *address,
                         const uint64_t *shape, const uint64_t *strides, const int *lower,
                         const int *upper, unsigned channels, unsigned pixels,
                         const unsigned *steps, int interleave, int swizzle, int promotion,
                         int fill);
} cuda = {.common = {.explain = explain, .enter = enter, .leave = leave}};

#define CUDA(member, name)                                                                         \
    { name, offsetof(struct cuda, member), false }
static const km_symbol cuda_symbols[] = {
    CUDA(common.init, "cuInit"),
    CUDA(common.count_devices, "cuDeviceGetCount"),
    CUDA(common.attribute, "cuDeviceGetAttribute"),
    CUDA(common.load_module, "cuModuleLoadData"),
    CUDA(common.unload_module, "cuModuleUnload"),
    CUDA(common.find_function, "cuModuleGetFunction"),
    CUDA(common.allocate, "cuMemAlloc_v2"),
    CUDA(common.release, "cuMemFree_v2"),
    CUDA(common.copy[KM_TO_DEVICE], "cuMemcpyHtoD_v2"),
    CUDA(common.copy[KM_TO_HOST], "cuMemcpyDtoH_v2"),
    CUDA(common.copy[KM_WITHIN_DEVICE], "cuMemcpyDtoD_v2"),
    CUDA(common.create_stream, "cuStreamCreate"),
    CUDA(common.wait_stream, "cuStreamSynchronize"),
    CUDA(common.destroy_stream, "cuStreamDestroy_v2"),
    CUDA(common.create_event, "cuEventCreate"),
    CUDA(common.record_event, "cuEventRecord"),
    CUDA(common.elapsed, "cuEventElapsedTime"),
    CUDA(common.destroy_event, "cuEventDestroy_v2"),
    CUDA(common.begin_capture, "cuStreamBeginCapture_v2"),
    CUDA(common.end_capture, "cuStreamEndCapture"),
    CUDA(common.instantiate, "cuGraphInstantiateWithFlags"),
    CUDA(common.launch_graph, "cuGraphLaunch"),
    CUDA(common.destroy_executable, "cuGraphExecDestroy"),
    CUDA(common.destroy_graph, "cuGraphDestroy"),
    CUDA(error_string, "cuGetErrorString"),
    CUDA(version, "cuDriverGetVersion"),
    CUDA(get_device, "cuDeviceGet"),
    CUDA(device_name, "cuDeviceGetName"),
    CUDA(retain_context, "cuDevicePrimaryCtxRetain"),
    CUDA(release_context, "cuDevicePrimaryCtxRelease_v2"),
    CUDA(current_context, "cuCtxGetCurrent"),
    CUDA(context_device, "cuCtxGetDevice"),
    CUDA(push_context, "cuCtxPushCurrent_v2"),
    CUDA(pop_context, "cuCtxPopCurrent_v2"),
    CUDA(get_function_attribute, "cuFuncGetAttribute"),
    CUDA(set_function_attribute, "cuFuncSetAttribute"),
    CUDA(launch, "cuLaunchKernelEx"),
    CUDA(encode_tiled, "cuTensorMapEncodeTiled"),
    CUDA(encode_im2col, "cuTensorMapEncodeIm2col"),
};

static km_library cuda_library = {
    .missing = "NVIDIA's driver (libcuda.so.1) is not installed",
    .names = (const char *const[]){"libcuda.so.1", "nvcuda.dll", NULL},
    .folders = (const char *const[]){"/usr/local/nvidia/lib64", NULL},
    .symbols = cuda_symbols,
    .symbol_count = KM_COUNT(cuda_symbols),
    .table = &cuda,
    .lock = KM_MUTEX_INIT,
};

static km_compiler_calls nvrtc;

#define NVRTC(member, name)                                                                        \
    { name, offsetof(km_compiler_calls, member), false }
static const km_symbol nvrtc_symbols[] = {
    NVRTC(create, "nvrtcCreateProgram"),       NVRTC(compile, "nvrtcCompileProgram"),
    NVRTC(log_size, "nvrtcGetProgramLogSize"), NVRTC(log, "nvrtcGetProgramLog"),
    NVRTC(binary_size, "nvrtcGetCUBINSize"),   NVRTC(binary, "nvrtcGetCUBIN"),
    NVRTC(destroy, "nvrtcDestroyProgram"),
};

static km_compiler compiler = {
    .library = {.missing =
                    "NVRTC (libnvrtc.so.13 or .12) was not found: install the CUDA toolkit or set "
                    "CUDA_HOME",
                .names = (const char *const[]){"libnvrtc.so.13", "libnvrtc.so.12",
                                               "nvrtc64_130_0.dll", "nvrtc64_120_0.dll", NULL},
                .folders =
                    (const char *const[]){"$CUDA_HOME/lib64", "$CUDA_PATH/lib64", "$CUDA_PATH/bin",
                                          "$CONDA_PREFIX/lib", "/usr/local/cuda/lib64", NULL},
                .symbols = nvrtc_symbols,
                .symbol_count = KM_COUNT(nvrtc_symbols),
                .table = &nvrtc,
                .lock = KM_MUTEX_INIT},
    .arch_option = "--gpu-architecture",
    // NVRTC 12.1 to 13.5 can drop the division from `index % 64 / 4` when they simplify loop
    // counters. This turns that pass off, which leaves our kernels' code all but the same.
    .options = {"--std=c++17", "-Xnvvm", "-Xopt", "-Xnvvm", "-iv-loop-level=0"},
};

static const char *explain(int result) {
    const char *text = NULL;
    return cuda.error_string(result, &text) == 0 && text ? text : "unknown error";
}

static km_status check(int result, const char *action) {
    return km_driver_check(&cuda.common, result, action);
}

static int enter(const km_device *device, intptr_t *previous) {
    void *current = NULL;
    int result = cuda.current_context(&current);
    *previous = (intptr_t)current;
    return result != 0 || current == device->context ? result : cuda.push_context(device->context);
}

static void leave(const km_device *device, intptr_t previous) {
    void *popped;
    if (previous != (intptr_t)device->context)
        cuda.pop_context(&popped);
}

// ---- Devices

static km_status count(int *devices) {
    KM_TRY(km_library_load(&cuda_library));
    int result = cuda.common.init(0);
    if (result == 0)
        result = cuda.common.count_devices(devices);
    return result == 0 ? KM_OK : KM_FAIL(KM_NO_DEVICE, "NVIDIA's driver says: %s", explain(result));
}

static int attribute(const km_device *device, int which) {
    int value = 0;
    return cuda.common.attribute(&value, which, device->ordinal) == 0 ? value : 0;
}

static km_status describe(km_device *device) {
    char arch[32];
    snprintf(arch, sizeof arch, "sm_%d%d", attribute(device, DEVICE_COMPUTE_CAPABILITY_MAJOR),
             attribute(device, DEVICE_COMPUTE_CAPABILITY_MINOR));
    KM_TRY(km_describe_chip(device, arch));
    km_device_info *info = &device->info;
    info->units = attribute(device, DEVICE_MULTIPROCESSOR_COUNT);
    info->max_threads = attribute(device, DEVICE_MAX_THREADS_PER_BLOCK);
    info->block_shared_bytes = (size_t)attribute(device, DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    info->unit_shared_bytes =
        (size_t)attribute(device, DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    info->l2_bytes = (size_t)attribute(device, DEVICE_L2_CACHE_SIZE);
    double kilohertz = attribute(device, DEVICE_CLOCK_RATE);
    double transfers = 2e3 * attribute(device, DEVICE_MEMORY_CLOCK_RATE);
    double bus_bytes = attribute(device, DEVICE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
    if (kilohertz > 0)
        info->gigahertz = 1e-6 * kilohertz;
    if (transfers * bus_bytes > 0)
        info->bytes_per_second = transfers * bus_bytes;
    device->driver = &cuda.common;
    return check(cuda.device_name(device->name, sizeof device->name, device->ordinal),
                 "name the device");
}

static km_status open_device(km_device *device, int index) {
    KM_TRY(check(cuda.get_device(&device->ordinal, (int)km_max(index, 0)), "find the device"));
    KM_TRY(check(cuda.retain_context(&device->context, device->ordinal), "open the device"));
    device->owns_context = true;
    return describe(device);
}

// A thread with no context yet is on device 0, as it is to the CUDA runtime.
km_status km_nvidia_wrap(km_device *device) {
    KM_TRY(check(cuda.current_context(&device->context), "find the current context"));
    if (!device->context)
        return open_device(device, 0);
    KM_TRY(check(cuda.context_device(&device->ordinal), "find the current device"));
    device->info.index = device->ordinal;
    return describe(device);
}

static void close_device(km_device *device) {
    if (device->owns_context)
        cuda.release_context(device->ordinal);
}

// ---- Kernels

// Plans that share a kernel may ask for different amounts of shared memory, so it may have all.
static km_status load(km_device *device, km_span binary, const char *entry, km_module *module) {
    KM_TRY(km_driver_load(device, binary, entry, module));
    intptr_t previous;
    KM_TRY(check(enter(device, &previous), "select the device"));
    int declared = 0;
    int result = cuda.get_function_attribute(&declared, FUNC_SHARED_SIZE_BYTES, module->entry);
    if (result == 0)
        result = cuda.set_function_attribute(module->entry, FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             (int)device->info.block_shared_bytes - declared);
    leave(device, previous);
    return check(result, "raise a kernel's limit of shared memory");
}

// Drivers up to 13.1 set a bit in the maps of small tensors that makes the copy engine read past
// their end.
static void mend_small_map(const km_tensor_map *map, encoded_map *encoded) {
    int version = 0;
    int64_t bytes = map->shape[0] * map->element_bytes;
    for (int i = 1; i < map->rank; i++)
        bytes += (map->shape[i] - 1) * map->stride_bytes[i];
    if (bytes < 128 << 10 && cuda.version(&version) == 0 && version <= 13010)
        encoded->words[1] &= ~(UINT64_C(1) << 21);
}

static int encode(const km_tensor_map *map, km_buffer buffer, encoded_map *encoded) {
    uint64_t shape[5] = {0}, strides[5] = {0};
    unsigned box[5], steps[5], rank = (unsigned)map->rank;
    for (int i = 0; i < 5; i++) {
        shape[i] = (uint64_t)map->shape[i];
        strides[i] = (uint64_t)map->stride_bytes[i];
        box[i] = (unsigned)map->box[i];
        steps[i] = (unsigned)km_max(map->step[i], 1);
    }
    void *address = (char *)buffer.memory + buffer.offset + map->offset;
    // UINT8, UINT16 and UINT32 are 0, 1 and 2, and TFLOAT32 is 11.
    int type = map->tf32 ? 11 : map->element_bytes / 2;
    int swizzle = map->swizzle_bytes == 128 ? 3 : map->swizzle_bytes / 32;
    int result = map->im2col
                     ? cuda.encode_im2col(encoded, type, rank, address, shape, strides + 1,
                                          map->lower, map->upper, box[0], box[1], steps, 0, swizzle,
                                          TENSOR_MAP_L2_PROMOTION_L2_128B, 0)
                     : cuda.encode_tiled(encoded, type, rank, address, shape, strides + 1, box,
                                         steps, 0, swizzle, TENSOR_MAP_L2_PROMOTION_L2_128B, 0);
    if (result == 0)
        mend_small_map(map, encoded);
    return result;
}

static km_status launch(const km_step *step, const km_buffer slots[], void *stream) {
    km_kernel_arguments arguments;
    encoded_map maps[KM_MAX_TENSOR_MAPS];
    km_point_to_arguments(step, slots, &arguments);
    const km_argument *argument = step->arguments;
    for (int i = 0, used = 0; used < step->tensor_map_count; i++, argument = argument->next)
        if (argument->kind == KM_TENSOR_MAP_ARGUMENT) {
            KM_TRY(check(encode(argument->data, slots[argument->slot], &maps[used]),
                         "encode a tensor map"));
            arguments.pointers[i] = &maps[used++];
        }
    const km_launch *shape = &step->launch;
    _Alignas(8) launch_attribute attributes[2];
    launch_config config = {.grid = {(unsigned)shape->blocks, 1, 1},
                            .block = {(unsigned)shape->threads, 1, 1},
                            .shared_bytes = (unsigned)shape->dynamic_shared_bytes,
                            .stream = stream,
                            .attributes = attributes};
    if (shape->cluster > 0)
        attributes[config.attribute_count++] = (launch_attribute){
            .id = LAUNCH_CLUSTER_DIMENSION, .value = {(unsigned)shape->cluster, 1, 1}};
    if (shape->early)
        attributes[config.attribute_count++] =
            (launch_attribute){.id = LAUNCH_PROGRAMMATIC_STREAM_SERIALIZATION, .value = {1}};
    return check(cuda.launch(&config, step->module->entry, arguments.pointers, NULL),
                 "launch a kernel");
}

static km_status run(km_device *device, const km_step *step, const km_buffer slots[],
                     void *stream) {
    intptr_t previous;
    KM_TRY(check(enter(device, &previous), "select the device"));
    km_status status = launch(step, slots, stream);
    leave(device, previous);
    return status;
}

const km_backend km_nvidia_backend = {
    .count = count,
    .open = open_device,
    .close = close_device,
    .loader = &km_module_loader,
    .compiler = &compiler,
    .name_compiler = km_compiler_name,
    .compile = km_compiler_run,
    .load = load,
    .unload = km_driver_unload,
    .run = run,
    .allocate = km_driver_allocate,
    .release = km_driver_release,
    .copy = km_driver_copy,
    .wait = km_driver_wait,
    .time = km_driver_time,
};
