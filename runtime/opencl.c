// The OpenCL back end: devices and memory.
#include "opencl_calls.h"

#if KM_WITH_OPENCL
#include <stdio.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

cl_icd_dispatch km_cl;

#define CL(name)                                                                                   \
    { #name, offsetof(cl_icd_dispatch, name), false }
static const km_symbol symbols[] = {CL(clGetPlatformIDs),
                                    CL(clGetDeviceIDs),
                                    CL(clGetDeviceInfo),
                                    CL(clRetainDevice),
                                    CL(clReleaseDevice),
                                    CL(clCreateContext),
                                    CL(clRetainContext),
                                    CL(clReleaseContext),
                                    CL(clCreateCommandQueue),
                                    CL(clReleaseCommandQueue),
                                    CL(clCreateBuffer),
                                    CL(clCreateImage),
                                    CL(clGetMemObjectInfo),
                                    CL(clReleaseMemObject),
                                    CL(clEnqueueReadBuffer),
                                    CL(clEnqueueWriteBuffer),
                                    CL(clEnqueueCopyBuffer),
                                    CL(clFinish),
                                    CL(clCreateProgramWithSource),
                                    CL(clBuildProgram),
                                    CL(clCreateProgramWithBinary),
                                    CL(clGetProgramInfo),
                                    CL(clGetProgramBuildInfo),
                                    CL(clReleaseProgram),
                                    CL(clCreateKernel),
                                    CL(clReleaseKernel),
                                    CL(clSetKernelArg),
                                    CL(clEnqueueNDRangeKernel)};

static km_library loader = {
    .missing = "the OpenCL loader (libOpenCL.so.1) is not installed",
    .names = (const char *const[]){"libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll", NULL},
    .folders = (const char *const[]){"/usr/local/cuda/lib64", "/usr/local/nvidia/lib64", NULL},
    .symbols = symbols,
    .symbol_count = KM_COUNT(symbols),
    .table = &km_cl,
    .lock = KM_MUTEX_INIT,
};

km_status km_cl_check(cl_int result, const char *action) {
    if (result == CL_SUCCESS)
        return KM_OK;
    bool memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY ||
                  result == CL_INVALID_BUFFER_SIZE;
    return KM_FAIL(memory ? KM_NO_MEMORY : KM_DEVICE_FAILED, "could not %s: %sOpenCL error %d",
                   action, memory ? "out of memory, " : "", (int)result);
}

// ---- Devices, numbered across all platforms

static km_status list_devices(cl_device_id devices[MAX_DEVICES], int *count) {
    KM_TRY(km_library_load(&loader));
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0, found;
    *count = 0;
    km_lock(&loader.lock); // some drivers start up in their first call, and not safely
    if (km_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    for (int i = 0; i < km_min(platform_count, MAX_PLATFORMS) && *count < MAX_DEVICES; i++)
        if (km_cl.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, (cl_uint)(MAX_DEVICES - *count),
                                 devices + *count, &found) == CL_SUCCESS)
            *count = (int)km_min(*count + (int64_t)found, MAX_DEVICES);
    km_unlock(&loader.lock);
    return *count ? KM_OK : KM_FAIL(KM_NO_DEVICE, "no OpenCL driver is installed");
}

static km_status count(int *devices) {
    cl_device_id all[MAX_DEVICES];
    return list_devices(all, devices);
}

// A whole number of any width, or 0 where the device does not know the query.
static uint64_t number(cl_device_id id, cl_device_info query) {
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (km_cl.clGetDeviceInfo(id, query, sizeof value, &value, &size) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static void add_string(km_text *text, cl_device_id id, cl_device_info query) {
    size_t size = 0;
    if (km_cl.clGetDeviceInfo(id, query, 0, NULL, &size) != CL_SUCCESS || size == 0)
        return;
    char *room = km_text_grow(text, size - 1);
    if (room && km_cl.clGetDeviceInfo(id, query, size, room, NULL) != CL_SUCCESS)
        memset(room, ' ', size - 1);
}

static bool is_gpu(cl_device_id id) {
    return number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

static km_status describe_chip(km_device *device) {
    char arch[32] = "";
    if (strstr(device->info.extensions, "cl_nv_device_attribute_query"))
        snprintf(arch, sizeof arch, "sm_%d%d",
                 (int)number(device->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV),
                 (int)number(device->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    else if (strncmp(device->name, "gfx", 3) == 0)
        snprintf(arch, sizeof arch, "%.31s", device->name);
    return km_describe_chip(device, arch) == KM_OK ? KM_OK : km_describe_chip(device, "");
}

static void describe_memory(km_device *device) {
    if (number(device->id, CL_DEVICE_IMAGE_SUPPORT))
        device->info.image_buffer_pixels = number(device->id, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
    else
        device->info.image_buffer_pixels = 0;
    uint64_t alignment = number(device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    while (device->alignment < alignment)
        device->alignment *= 2;
}

static km_status describe(km_device *device) {
    km_device_info *info = &device->info;
    km_text name = {0};
    add_string(&name, device->id, CL_DEVICE_NAME);
    snprintf(device->name, sizeof device->name, "%s", km_text_string(&name));
    add_string(&device->extensions, device->id, CL_DEVICE_EXTENSIONS);
    device->extensions.failed |= name.failed;
    km_text_free(&name);
    KM_TRY(km_text_status(&device->extensions));
    info->extensions = km_text_string(&device->extensions);
    KM_TRY(describe_chip(device));
    info->is_gpu = is_gpu(device->id);
    info->units = (int)km_max((int64_t)number(device->id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    info->max_threads = (int)number(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    uint64_t megahertz = number(device->id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    if (megahertz >= 100)
        info->gigahertz = 1e-3 * (double)megahertz;
    info->block_shared_bytes = number(device->id, CL_DEVICE_LOCAL_MEM_SIZE);
    if (info->unit_shared_bytes < info->block_shared_bytes)
        info->unit_shared_bytes = info->block_shared_bytes;
    describe_memory(device);
    cl_int result;
    device->queue = km_cl.clCreateCommandQueue(device->context, device->id, 0, &result);
    return km_cl_check(result, "create a queue");
}

static km_status open_device(km_device *device, int index) {
    cl_device_id all[MAX_DEVICES];
    int total;
    KM_TRY(list_devices(all, &total));
    for (int i = 0; i < total && index == KM_DEFAULT_DEVICE; i++)
        if (is_gpu(all[i]))
            index = i;
    device->info.index = (int)km_max(km_min(index, total - 1), 0);
    cl_device_id id = all[device->info.index];
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)number(id, CL_DEVICE_PLATFORM), 0};
    cl_int result;
    device->context = km_cl.clCreateContext(properties, 1, &id, NULL, NULL, &result);
    KM_TRY(km_cl_check(result, "open the device"));
    KM_TRY(km_cl_check(km_cl.clRetainDevice(id), "retain the device"));
    device->id = id;
    return describe(device);
}

km_status km_opencl_wrap(km_device *device, void *context, void *id) {
    if (!context || !id)
        return KM_REJECT("the %s is NULL", context ? "cl_device_id" : "cl_context");
    KM_TRY(km_library_load(&loader));
    KM_TRY(km_cl_check(km_cl.clRetainContext(context), "retain the context"));
    device->context = context;
    KM_TRY(km_cl_check(km_cl.clRetainDevice(id), "retain the device"));
    device->id = id;
    return describe(device);
}

static void close_device(km_device *device) {
    if (device->queue) {
        km_cl.clFinish(device->queue);
        km_cl.clReleaseCommandQueue(device->queue);
    }
    if (device->id)
        km_cl.clReleaseDevice(device->id);
    if (device->context)
        km_cl.clReleaseContext(device->context);
}

static km_status name_compiler(km_device *device, km_text *name) {
    if (device->offline)
        return KM_FAIL(KM_NO_DEVICE, "OpenCL compiles only for a device that is present");
    km_text_print(name, "kernmill " KM_VERSION " opencl %s", device->name);
    add_string(name, device->id, CL_DEVICE_VERSION);
    add_string(name, device->id, CL_DRIVER_VERSION);
    return KM_OK;
}

static bool is_fragile(const km_device *device) {
    return strstr(device->name, "Oclgrind");
}

// ---- Memory

static km_status allocate(km_device *device, size_t bytes, void **memory) {
    // NVIDIA's driver grants any size, and fails only at the buffer's first use.
    cl_int result = CL_INVALID_BUFFER_SIZE;
    if (bytes <= number(device->id, CL_DEVICE_GLOBAL_MEM_SIZE))
        *memory = km_cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &result);
    return km_cl_check(result, "allocate memory");
}

static void release(km_device *device, void *memory) {
    (void)device;
    km_cl.clReleaseMemObject(memory);
}

static km_status wait_for(km_device *device) {
    return km_cl_check(km_cl.clFinish(device->queue), "finish the queued work");
}

static km_status copy(km_device *device, km_copy_way way, km_buffer to, km_buffer from,
                      size_t bytes) {
    cl_command_queue queue = device->queue;
    cl_int result;
    if (way == KM_TO_DEVICE)
        result = km_cl.clEnqueueWriteBuffer(queue, to.memory, CL_TRUE, to.offset, bytes,
                                            from.memory, 0, NULL, NULL);
    else if (way == KM_TO_HOST)
        result = km_cl.clEnqueueReadBuffer(queue, from.memory, CL_TRUE, from.offset, bytes,
                                           to.memory, 0, NULL, NULL);
    else
        result = km_cl.clEnqueueCopyBuffer(queue, from.memory, to.memory, from.offset, to.offset,
                                           bytes, 0, NULL, NULL);
    KM_TRY(km_cl_check(result, "copy memory"));
    return wait_for(device);
}

const km_backend km_opencl_backend = {
    .count = count,
    .open = open_device,
    .close = close_device,
    .loader = &km_module_loader,
    .name_compiler = name_compiler,
    .compile = km_opencl_compile,
    .is_fragile = is_fragile,
    .load = km_opencl_load,
    .unload = km_opencl_unload,
    .run = km_opencl_run,
    .allocate = allocate,
    .release = release,
    .make_image = km_opencl_make_image,
    .copy = copy,
    .wait = wait_for,
    .time = km_time_on_host,
};

#else

static km_status absent(void) {
    return KM_FAIL(KM_NO_DEVICE, "this library was built without the OpenCL headers");
}

static km_status count(int *devices) {
    *devices = 0;
    return absent();
}

static km_status name_compiler(km_device *device, km_text *name) {
    (void)device, (void)name;
    return absent();
}

km_status km_opencl_wrap(km_device *device, void *context, void *id) {
    (void)device, (void)context, (void)id;
    return absent();
}

const km_backend km_opencl_backend = {
    .count = count, .loader = &km_module_loader, .name_compiler = name_compiler};

#endif
