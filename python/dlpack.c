// Reads a DLPack capsule. It stays unconsumed, so it keeps the memory for as long as it lives.
#include "core.h"

// From the DLPack specification.
enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_ROCM = 10,
    DL_ROCM_HOST = 11,
    DL_MANAGED = 13
};
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_E4M3FN = 10, DL_E4M3FNUZ = 11 };
enum { DL_READ_ONLY = 1 };

typedef struct dl_tensor {
    char *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static const char *type_of(const dl_tensor *tensor) {
    static const uint8_t codes[KM_TYPE_COUNT] = {[KM_FP32] = DL_FLOAT,        [KM_FP16] = DL_FLOAT,
                                                 [KM_BF16] = DL_BFLOAT,       [KM_FP8] = DL_E4M3FN,
                                                 [KM_FP8_FNUZ] = DL_E4M3FNUZ, [KM_I8] = DL_INT,
                                                 [KM_U8] = DL_UINT,           [KM_I32] = DL_INT};
    for (km_type type = 0; type < KM_TYPE_COUNT; type++)
        if (codes[type] == tensor->code && 8 * km_type_size(type) == tensor->bits &&
            tensor->lanes == 1)
            return km_type_name(type);
    return NULL;
}

static PyObject *describe(const dl_tensor *tensor, bool writable) {
    int place = tensor->device_type;
    bool on_gpu = place == DL_CUDA || place == DL_ROCM || place == DL_MANAGED;
    if (!on_gpu && place != DL_CPU && place != DL_CUDA_HOST && place != DL_ROCM_HOST)
        return PyErr_Format(PyExc_ValueError, "an array must be on the CPU, CUDA or ROCm");
    if (tensor->rank < 0 || tensor->rank > KM_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "an array may have up to %d axes", KM_MAX_RANK);
    int64_t strides[KM_MAX_RANK], dense = 1;
    for (int i = tensor->rank - 1; i >= 0; dense *= tensor->shape[i--])
        strides[i] = tensor->strides ? tensor->strides[i] : dense;
    return Py_BuildValue(
        "K(izNNN)", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset,
        on_gpu ? tensor->device_id : -1, type_of(tensor), tuple_of(tensor->shape, tensor->rank),
        tuple_of(strides, tensor->rank), PyBool_FromLong(writable));
}

PyObject *read_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const dl_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
        return tensor ? describe(tensor, true) : NULL;
    }
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed->major != 1)
        return PyErr_Format(PyExc_BufferError, "expected DLPack 1, not %u", managed->major);
    return describe(&managed->tensor, !(managed->flags & DL_READ_ONLY));
}
