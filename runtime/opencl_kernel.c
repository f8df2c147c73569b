// The OpenCL back end: building and launching kernels.
#include "opencl_calls.h"

#if KM_WITH_OPENCL
#include <string.h>

static km_status build(km_device *device, const char *entry, km_module *module) {
    cl_device_id id = device->id;
    cl_int result = km_cl.clBuildProgram(module->handle, 1, &id, "-w", NULL, NULL);
    if (result == CL_SUCCESS) {
        module->entry = km_cl.clCreateKernel(module->handle, entry, &result);
        return km_cl_check(result, "find the kernel's entry point");
    }
    km_set_error("kernel %s did not compile (OpenCL error %d)", entry, (int)result);
    km_text log = {0};
    size_t size = 0;
    km_cl.clGetProgramBuildInfo(module->handle, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    if (km_text_grow(&log, size) &&
        km_cl.clGetProgramBuildInfo(module->handle, id, CL_PROGRAM_BUILD_LOG, size, log.data,
                                    NULL) == CL_SUCCESS)
        km_append_error(log.data);
    km_text_free(&log);
    return KM_COMPILE_FAILED;
}

// A program has a binary for each device of its context, but only ours was built.
static void read_binary(cl_program program, km_text *binary) {
    enum { MAX_DEVICES = 64 };
    size_t sizes[MAX_DEVICES] = {0}, bytes = 0;
    char *binaries[MAX_DEVICES] = {0};
    if (km_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &bytes) !=
        CL_SUCCESS)
        return;
    size_t count = bytes / sizeof sizes[0];
    for (size_t i = 0; i < count && binary->size == 0; i++)
        if (sizes[i] > 0)
            binaries[i] = km_text_grow(binary, sizes[i]);
    if (binary->failed ||
        km_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof binaries[0],
                               (void *)binaries, NULL) != CL_SUCCESS)
        km_text_free(binary);
}

km_status km_opencl_compile(km_device *device, const char *source, const char *entry,
                            km_module *module, km_text *binary) {
    cl_int result;
    module->handle = km_cl.clCreateProgramWithSource(device->context, 1, &source, NULL, &result);
    KM_TRY(km_cl_check(result, "create a program"));
    km_status status = build(device, entry, module);
    if (status != KM_OK)
        km_opencl_unload(device, module);
    else if (device->cache_folder.size > 0)
        read_binary(module->handle, binary);
    return status;
}

km_status km_opencl_load(km_device *device, km_span binary, const char *entry, km_module *module) {
    cl_device_id id = device->id;
    const unsigned char *bytes = (const unsigned char *)binary.at;
    cl_int result;
    module->handle = km_cl.clCreateProgramWithBinary(device->context, 1, &id, &binary.size, &bytes,
                                                     NULL, &result);
    KM_TRY(km_cl_check(result, "load a program"));
    return build(device, entry, module);
}

void km_opencl_unload(km_device *device, km_module *module) {
    (void)device;
    if (module->entry)
        km_cl.clReleaseKernel(module->entry);
    if (module->handle)
        km_cl.clReleaseProgram(module->handle);
    module->handle = module->entry = NULL;
}

// Some drivers make no image over a sub-buffer, so an image covers the whole buffer.
static cl_mem whole_buffer(cl_mem memory) {
    cl_mem parent = NULL;
    km_cl.clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), (void *)&parent,
                             NULL);
    return parent ? parent : memory;
}

km_status km_opencl_make_image(km_device *device, void *memory, void **image) {
    cl_mem buffer = whole_buffer(memory);
    size_t bytes = 0;
    km_cl.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    int64_t pixels =
        km_min((int64_t)bytes / KM_PIXEL_BYTES, (int64_t)device->info.image_buffer_pixels);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                 .image_width = (size_t)pixels,
                                 .buffer = buffer};
    cl_int result;
    *image = km_cl.clCreateImage(device->context, CL_MEM_READ_ONLY, &format, &description, NULL,
                                 &result);
    return km_cl_check(result, "make an image");
}

static km_status view_as_image(km_device *device, const km_argument *argument, cl_mem *memory,
                               cl_ulong *offset) {
    size_t origin = 0, pixels = *(const size_t *)argument->data;
    km_cl.clGetMemObjectInfo(*memory, CL_MEM_OFFSET, sizeof origin, &origin, NULL);
    *offset += origin;
    if (*offset / KM_PIXEL_BYTES + pixels > device->info.image_buffer_pixels)
        return KM_FAIL(KM_UNSUPPORTED,
                       "the device's images reach only %llu MiB into a buffer: put the packed "
                       "memory nearer its start",
                       (unsigned long long)device->info.image_buffer_pixels * KM_PIXEL_BYTES >> 20);
    *memory = argument->image;
    return KM_OK;
}

static km_status set_value(const km_module *module, cl_uint *index, size_t bytes,
                           const void *value) {
    return km_cl_check(km_cl.clSetKernelArg(module->entry, (*index)++, bytes, value),
                       "set a kernel's argument");
}

static km_status set_argument(km_device *device, km_module *module, const km_argument *argument,
                              const km_buffer slots[], cl_uint *index) {
    if (argument->kind == KM_VALUE_ARGUMENT)
        return set_value(module, index, argument->bytes, argument->data);
    cl_mem memory = slots[argument->slot].memory;
    cl_ulong offset = slots[argument->slot].offset;
    if (argument->kind == KM_IMAGE_ARGUMENT)
        KM_TRY(view_as_image(device, argument, &memory, &offset));
    KM_TRY(set_value(module, index, sizeof(cl_mem), (const void *)&memory));
    return set_value(module, index, sizeof offset, &offset);
}

// Arguments belong to the kernel object until it is queued, so threads take turns.
km_status km_opencl_run(km_device *device, const km_step *step, const km_buffer slots[],
                        void *stream) {
    km_module *module = step->module;
    size_t local = (size_t)step->launch.threads, global = (size_t)step->launch.blocks * local;
    km_status status = KM_OK;
    cl_uint index = 0;
    km_lock(&module->lock);
    for (const km_argument *at = step->arguments; at && status == KM_OK; at = at->next)
        status = set_argument(device, module, at, slots, &index);
    if (status == KM_OK)
        status =
            km_cl_check(km_cl.clEnqueueNDRangeKernel(stream ? stream : device->queue, module->entry,
                                                     1, NULL, &global, &local, 0, NULL, NULL),
                        "launch a kernel");
    km_unlock(&module->lock);
    return status;
}
#endif
