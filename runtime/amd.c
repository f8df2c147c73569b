// The `hip` target on AMD: the HIP runtime and hiprtc of ROCm 5, 6 and 7.
#include <stdio.h>
#include <string.h>

#include "driver.h"

// From hip_runtime_api.h. ROCm 6 laid hipDeviceProp_t out anew, and gave its call a new name.
enum {
    ATTRIBUTE_CLOCK_RATE = 5,
    ATTRIBUTE_MULTIPROCESSOR_COUNT = 63,
    ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 74,
    ARCH_NAME_OFFSET_ROCM_5 = 396,
    ARCH_NAME_OFFSET_ROCM_6 = 1160,
    PROPERTIES_BYTES = 4096, // more than either takes
};

static const char *explain(int result);
static int enter(const km_device *device, intptr_t *previous);
static void leave(const km_device *device, intptr_t previous);

static struct hip {
    km_driver common;
    const char *(*error_string)(int result);
    int (*get_device)(int *device);
    int (*set_device)(int device);
    int (*properties_rocm_5)(void *properties, int device);
    int (*properties_rocm_6)(void *properties, int device);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra);
} hip = {.common = {.explain = explain, .enter = enter, .leave = leave}};

#define HIP(member, name)                                                                          \
    { name, offsetof(struct hip, member), false }
static const km_symbol hip_symbols[] = {
    HIP(common.init, "hipInit"),
    HIP(common.count_devices, "hipGetDeviceCount"),
    HIP(common.attribute, "hipDeviceGetAttribute"),
    HIP(common.load_module, "hipModuleLoadData"),
    HIP(common.unload_module, "hipModuleUnload"),
    HIP(common.find_function, "hipModuleGetFunction"),
    HIP(common.allocate, "hipMalloc"),
    HIP(common.release, "hipFree"),
    HIP(common.copy[KM_TO_DEVICE], "hipMemcpyHtoD"),
    HIP(common.copy[KM_TO_HOST], "hipMemcpyDtoH"),
    HIP(common.copy[KM_WITHIN_DEVICE], "hipMemcpyDtoD"),
    HIP(common.create_stream, "hipStreamCreateWithFlags"),
    HIP(common.wait_stream, "hipStreamSynchronize"),
    HIP(common.destroy_stream, "hipStreamDestroy"),
    HIP(common.create_event, "hipEventCreateWithFlags"),
    HIP(common.record_event, "hipEventRecord"),
    HIP(common.elapsed, "hipEventElapsedTime"),
    HIP(common.destroy_event, "hipEventDestroy"),
    HIP(error_string, "hipGetErrorString"),
    HIP(get_device, "hipGetDevice"),
    HIP(set_device, "hipSetDevice"),
    HIP(launch, "hipModuleLaunchKernel"),
    {"hipGetDeviceProperties", offsetof(struct hip, properties_rocm_5), true},
    {"hipGetDevicePropertiesR0600", offsetof(struct hip, properties_rocm_6), true},
};

static const char *const rocm_folders[] = {"$ROCM_PATH/lib", "$HIP_PATH/bin", "/opt/rocm/lib",
                                           NULL};

static km_library hip_library = {
    .missing = "AMD's HIP runtime (libamdhip64.so.7, .6 or .5) is not installed",
    .names = (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                   "amdhip64_7.dll", "amdhip64_6.dll", NULL},
    .folders = rocm_folders,
    .symbols = hip_symbols,
    .symbol_count = KM_COUNT(hip_symbols),
    .table = &hip,
    .lock = KM_MUTEX_INIT,
};

static km_compiler_calls hiprtc;

#define HIPRTC(member, name)                                                                       \
    { name, offsetof(km_compiler_calls, member), false }
static const km_symbol hiprtc_symbols[] = {
    HIPRTC(create, "hiprtcCreateProgram"),       HIPRTC(compile, "hiprtcCompileProgram"),
    HIPRTC(log_size, "hiprtcGetProgramLogSize"), HIPRTC(log, "hiprtcGetProgramLog"),
    HIPRTC(binary_size, "hiprtcGetCodeSize"),    HIPRTC(binary, "hiprtcGetCode"),
    HIPRTC(destroy, "hiprtcDestroyProgram"),
};

// Early ROCm 5 has hiprtc inside the runtime's library.
static km_compiler compiler = {
    .library =
        {.missing =
             "hiprtc (libhiprtc.so.7, .6 or .5) was not found: install ROCm or set ROCM_PATH",
         .names = (const char *const[]){"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5",
                                        "libamdhip64.so.5", NULL},
         .folders = rocm_folders,
         .symbols = hiprtc_symbols,
         .symbol_count = KM_COUNT(hiprtc_symbols),
         .table = &hiprtc,
         .lock = KM_MUTEX_INIT},
    .arch_option = "--offload-arch",
    .options = {"-O3", "-std=c++17"},
};

static const char *explain(int result) {
    return hip.error_string(result);
}

static km_status check(int result, const char *action) {
    return km_driver_check(&hip.common, result, action);
}

static int enter(const km_device *device, intptr_t *previous) {
    int current = 0, result = hip.get_device(&current);
    *previous = current;
    return result != 0 || current == device->ordinal ? result : hip.set_device(device->ordinal);
}

static void leave(const km_device *device, intptr_t previous) {
    if (previous != device->ordinal)
        hip.set_device((int)previous);
}

// ---- Devices

static km_status count(int *devices) {
    KM_TRY(km_library_load(&hip_library));
    int result = hip.common.init(0);
    if (result == 0)
        result = hip.common.count_devices(devices);
    return result == 0 ? KM_OK
                       : KM_FAIL(KM_NO_DEVICE, "AMD's HIP runtime finds none: %s", explain(result));
}

static double attribute(const km_device *device, int which, double otherwise) {
    int value = 0;
    return hip.common.attribute(&value, which, device->ordinal) == 0 && value > 0 ? value
                                                                                  : otherwise;
}

static km_status open_device(km_device *device, int index) {
    device->ordinal = (int)km_max(index, 0);
    device->driver = &hip.common;
    _Alignas(16) char properties[PROPERTIES_BYTES] = {0};
    int (*describe)(void *, int) =
        hip.properties_rocm_6 ? hip.properties_rocm_6 : hip.properties_rocm_5;
    if (!describe)
        return KM_FAIL(KM_NO_DEVICE, "AMD's HIP runtime lacks hipGetDeviceProperties");
    KM_TRY(check(describe(properties, device->ordinal), "describe the device"));
    const char *arch =
        properties + (hip.properties_rocm_6 ? ARCH_NAME_OFFSET_ROCM_6 : ARCH_NAME_OFFSET_ROCM_5);
    if (strncmp(arch, "gfx", 3) != 0 || km_describe_chip(device, arch) != KM_OK)
        return KM_FAIL(KM_DEVICE_FAILED, "the device names its architecture '%.32s'", arch);
    snprintf(device->name, sizeof device->name, "%.127s", properties);
    km_device_info *info = &device->info;
    info->units = (int)attribute(device, ATTRIBUTE_MULTIPROCESSOR_COUNT, info->units);
    info->gigahertz = 1e-6 * attribute(device, ATTRIBUTE_CLOCK_RATE, 1e6 * info->gigahertz);
    info->block_shared_bytes = (size_t)attribute(device, ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                                                 (double)info->block_shared_bytes);
    return KM_OK;
}

km_status km_amd_wrap(km_device *device) {
    KM_TRY(check(hip.get_device(&device->info.index), "find the current device"));
    return open_device(device, device->info.index);
}

// ---- Kernels

// The hiprtc of ROCm 5 crashes.
static bool is_fragile(const km_device *device) {
    (void)device;
    return true;
}

static km_status run(km_device *device, const km_step *step, const km_buffer slots[],
                     void *stream) {
    const km_launch *shape = &step->launch;
    if (shape->blocks * shape->threads > UINT32_MAX)
        return KM_FAIL(KM_UNSUPPORTED, "kernel %s needs more than 2^32 threads", step->name);
    km_kernel_arguments arguments;
    km_point_to_arguments(step, slots, &arguments);
    intptr_t previous;
    KM_TRY(check(enter(device, &previous), "select the device"));
    int result =
        hip.launch(step->module->entry, (unsigned)shape->blocks, 1, 1, (unsigned)shape->threads, 1,
                   1, (unsigned)shape->dynamic_shared_bytes, stream, arguments.pointers, NULL);
    leave(device, previous);
    return check(result, "launch a kernel");
}

const km_backend km_amd_backend = {
    .count = count,
    .open = open_device,
    .loader = &km_module_loader,
    .compiler = &compiler,
    .name_compiler = km_compiler_name,
    .compile = km_compiler_run,
    .is_fragile = is_fragile,
    .load = km_driver_load,
    .unload = km_driver_unload,
    .run = run,
    .allocate = km_driver_allocate,
    .release = km_driver_release,
    .copy = km_driver_copy,
    .wait = km_driver_wait,
    .time = km_driver_time,
};
