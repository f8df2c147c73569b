// The OpenCL calls in use, bound when the loader is first needed.
#ifndef KM_OPENCL_H
#define KM_OPENCL_H

#include "driver.h"

#if KM_WITH_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#include <CL/cl_icd.h>

enum { KM_PIXEL_BYTES = 16 };

extern cl_icd_dispatch km_cl;

km_status km_cl_check(cl_int result, const char *action);
km_status km_opencl_compile(km_device *device, const char *source, const char *entry,
                            km_module *module, km_text *binary);
km_status km_opencl_load(km_device *device, km_span binary, const char *entry, km_module *module);
void km_opencl_unload(km_device *device, km_module *module);
km_status km_opencl_make_image(km_device *device, void *memory, void **image);
km_status km_opencl_run(km_device *device, const km_step *step, const km_buffer slots[],
                        void *stream);
#endif

#endif
