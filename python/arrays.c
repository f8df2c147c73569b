// What every call does with its arrays: tells their forms apart, and runs a plan on them.
#include "core.h"

#include <sys/mman.h>

#include "dlpack.h"

typedef struct array {
    dl_tensor tensor;
    bool writable;
    const dl_exchange *exchange; // or NULL
    PyObject *capsule;           // or NULL; it stays unconsumed, and keeps `tensor` good
} array;

// Asking a type that has none raises an exception, which is slow, so the answers are kept.
static bool find_exchange(PyObject *type, const dl_exchange **exchange) {
    static PyObject *by_type;
    if (!by_type && !(by_type = PyDict_New()))
        return false;
    PyObject *capsule = PyDict_GetItem(by_type, type);
    if (!capsule) {
        if (PyObject_HasAttrString(type, "recordmask")) // NumPy exports the values without the mask
            return PyErr_Format(PyExc_TypeError, "cannot use a masked array: pass its filled()");
        capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
        PyErr_Clear();
        int failed = PyDict_SetItem(by_type, type, capsule ? capsule : Py_None);
        Py_XDECREF(capsule);
        return !failed && find_exchange(type, exchange);
    }
    const dl_exchange *found = PyCapsule_IsValid(capsule, "dlpack_exchange_api")
                                   ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
                                   : NULL;
    *exchange = found && found->major == 1 && found->view ? found : NULL;
    return true;
}

static PyObject *export_capsule(PyObject *object) {
    static PyObject *name, *keywords;
    if ((!name && !(name = PyUnicode_InternFromString("__dlpack__"))) ||
        (!keywords &&
         !(keywords = Py_BuildValue("{N(ii)}", PyUnicode_InternFromString("max_version"), 1, 0))))
        return NULL;
    PyObject *method = PyObject_GetAttr(object, name);
    if (!method)
        return PyErr_Format(PyExc_TypeError, "expected a NumPy array or a DLPack tensor, not %R",
                            Py_TYPE(object));
    PyObject *nothing = PyTuple_New(0), *capsule = PyObject_Call(method, nothing, keywords);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { // a library from before DLPack 1.0
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_DECREF(nothing);
    Py_DECREF(method);
    return capsule;
}

// The caller releases the capsule, after a failure too.
static bool view(PyObject *object, array *found) {
    *found = (array){.writable = true};
    if (!find_exchange((PyObject *)Py_TYPE(object), &found->exchange))
        return false;
    if (found->exchange)
        return found->exchange->view(object, &found->tensor) == 0;
    if (!(found->capsule = export_capsule(object)))
        return false;
    if (!PyCapsule_IsValid(found->capsule, "dltensor_versioned")) {
        const dl_tensor *tensor = PyCapsule_GetPointer(found->capsule, "dltensor");
        if (tensor)
            found->tensor = *tensor;
        return tensor;
    }
    const dl_versioned *managed = PyCapsule_GetPointer(found->capsule, "dltensor_versioned");
    if (managed->major != 1)
        return PyErr_Format(PyExc_BufferError, "expected DLPack 1, not %u", managed->major);
    found->tensor = managed->tensor;
    found->writable = !(managed->flags & DL_READ_ONLY);
    return true;
}

static km_buffer buffer_of(const dl_tensor *tensor) {
    return (km_buffer){tensor->data, tensor->byte_offset};
}

static uintptr_t address_of(const dl_tensor *tensor) {
    return (uintptr_t)tensor->data + tensor->byte_offset;
}

static bool is_on_gpu(const dl_tensor *tensor) {
    int place = tensor->device_type;
    return place == DL_CUDA || place == DL_ROCM || place == DL_MANAGED;
}

// ---- Forms

// KM_TYPE_COUNT for any other.
static km_type type_of(const dl_tensor *tensor) {
    static const uint8_t codes[KM_TYPE_COUNT] = {[KM_FP32] = DL_FLOAT,        [KM_FP16] = DL_FLOAT,
                                                 [KM_BF16] = DL_BFLOAT,       [KM_FP8] = DL_E4M3FN,
                                                 [KM_FP8_FNUZ] = DL_E4M3FNUZ, [KM_I8] = DL_INT,
                                                 [KM_U8] = DL_UINT,           [KM_I32] = DL_INT};
    km_type type = tensor->lanes == 1 ? 0 : KM_TYPE_COUNT;
    while (type < KM_TYPE_COUNT &&
           (codes[type] != tensor->code || 8 * km_type_size(type) != tensor->bits))
        type++;
    return type;
}

// PyTorch can put off a negation, and DLPack has no way to say so.
static bool is_negated(PyObject *object) {
    static PyObject *name;
    name = name ? name : PyUnicode_InternFromString("is_neg");
    PyObject *answer = PyObject_CallMethodObjArgs(object, name, NULL);
    if (!answer)
        PyErr_Clear();
    Py_XDECREF(answer);
    return answer == Py_True;
}

// Raises BufferError, as a library does for an array that it cannot export, where a copy would do.
static bool holds_its_values(PyObject *object, const array *given) {
    const dl_tensor *tensor = &given->tensor;
    size_t bytes = tensor->bits > 8 ? tensor->bits / 8 : 1;
    bool is_absent = !tensor->data;
    for (int i = 0; is_absent && i < tensor->rank; i++)
        is_absent = tensor->shape[i] > 0;
    const char *fault = is_absent                               ? "has no memory"
                        : address_of(tensor) & (bytes - 1)      ? "is not aligned to its elements"
                        : given->exchange && is_negated(object) ? "is a negated view"
                                                                : NULL;
    return !fault || PyErr_Format(PyExc_BufferError, "cannot use an array that %s", fault);
}

// Gives the end of what it wrote, or NULL.
static int64_t *add_form(const array *given, int64_t *words) {
    const dl_tensor *tensor = &given->tensor;
    int place = tensor->device_type, rank = tensor->rank;
    if (!is_on_gpu(tensor) && place != DL_CPU && place != DL_CUDA_HOST && place != DL_ROCM_HOST)
        return (void *)PyErr_Format(PyExc_ValueError, "an array must be on the CPU, CUDA or ROCm");
    if (rank < 0 || rank > KM_MAX_RANK)
        return (void *)PyErr_Format(PyExc_ValueError, "an array may have up to %d axes",
                                    KM_MAX_RANK);
    *words++ = rank;
    *words++ = is_on_gpu(tensor) ? tensor->device_id : -1;
    *words++ = type_of(tensor);
    *words++ = given->writable;
    for (int64_t i = rank - 1, dense = 1; i >= 0; dense *= tensor->shape[i--]) {
        words[i] = tensor->shape[i];
        words[rank + i] = tensor->strides ? tensor->strides[i] : dense;
    }
    return words + rank + rank;
}

PyObject *fingerprint(PyObject *module, PyObject *list) {
    (void)module;
    Py_ssize_t count = PyList_Size(list);
    if (count > KM_MAX_TENSORS)
        return PyErr_Format(PyExc_TypeError, "a problem has up to %d tensors", KM_MAX_TENSORS);
    int64_t words[1 + KM_MAX_TENSORS * (4 + 2 * KM_MAX_RANK)], *end = count < 0 ? NULL : words + 1;
    uintptr_t addresses = 0;
    for (Py_ssize_t i = 0; end && i < count; i++) {
        PyObject *object = PyList_GetItem(list, i);
        array given = {0};
        if (object == Py_None)
            *end++ = -1;
        else if (view(object, &given) && holds_its_values(object, &given))
            end = add_form(&given, end);
        else
            end = NULL;
        addresses |= address_of(&given.tensor);
        Py_XDECREF(given.capsule);
    }
    words[0] = addresses % 16 == 0;
    return end ? PyBytes_FromStringAndSize((char *)words, (char *)end - (char *)words) : NULL;
}

// ---- Running

// Faulting in a new result's small pages can take longer than computing it. NumPy asks for huge
// ones from this size on, and PyTorch does not.
static void ask_for_huge_pages(const km_tensor *planned, const dl_tensor *tensor) {
    const size_t page = 2 << 20, head = -address_of(tensor) % page;
    if (planned->role == KM_OUTPUT && planned->bytes >= 2 * page && tensor->device_type == DL_CPU)
        madvise(tensor->data + tensor->byte_offset + head, (planned->bytes - head) / page * page,
                MADV_HUGEPAGE);
}

static PyObject *run_and_wait(km_device *device, const km_plan *plan, const km_buffer tensors[]) {
    PyThreadState *thread = PyEval_SaveThread();
    km_buffer workspace;
    km_status status =
        km_buffer_allocate(device, km_plan_describe(plan)->workspace_bytes, &workspace);
    if (status == KM_OK)
        status = km_plan_run(plan, tensors, workspace, NULL);
    if (status == KM_OK)
        status = km_device_wait(device);
    km_buffer_free(device, workspace);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static void fail_to_allocate(void *user, const char *kind, const char *message) {
    (void)user, (void)kind;
    PyErr_SetString(PyExc_MemoryError, message);
}

// The library's allocator knows its stream, so the workspace can be released at once.
static PyObject *enqueue(const km_plan *plan, const km_buffer tensors[], const array *first) {
    int32_t place = first->tensor.device_type, gpu = first->tensor.device_id;
    int64_t bytes = (int64_t)km_plan_describe(plan)->workspace_bytes;
    dl_tensor wanted = {NULL,    place,     gpu,        .rank = 1,
                        DL_UINT, .bits = 8, .lanes = 1, .shape = &bytes};
    dl_versioned *workspace = NULL;
    void *stream;
    if (first->exchange->current_stream(place, gpu, &stream) != 0 ||
        (bytes && first->exchange->allocate(&wanted, &workspace, NULL, fail_to_allocate) != 0))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    km_status status = km_plan_run(
        plan, tensors, workspace ? buffer_of(&workspace->tensor) : (km_buffer){0}, stream);
    PyEval_RestoreThread(thread);
    if (workspace && workspace->release)
        workspace->release(workspace);
    return none_or_raise(status);
}

PyObject *run_on_arrays(held_plan *held, PyObject *list) {
    const km_plan *plan = held->plan;
    array arrays[KM_MAX_TENSORS];
    km_buffer tensors[KM_MAX_TENSORS];
    int count = 0;
    bool viewed;
    do {
        PyObject *object = PyList_GetItem(list, count);
        arrays[count] = (array){0};
        viewed = object && view(object, &arrays[count]);
        tensors[count] = buffer_of(&arrays[count].tensor);
        ask_for_huge_pages(&km_plan_describe(plan)->tensors[count], &arrays[count].tensor);
    } while (++count < km_plan_describe(plan)->tensor_count && viewed);
    bool has_stream = arrays->exchange && is_on_gpu(&arrays->tensor);
    PyObject *result = !viewed      ? NULL
                       : has_stream ? enqueue(plan, tensors, arrays)
                                    : run_and_wait(held->device, plan, tensors);
    for (int i = 0; i < count; i++)
        Py_XDECREF(arrays[i].capsule);
    return result;
}

// No op of the package has more than one constant.
PyObject *pack_array(held_plan *held, PyObject *weights) {
    array given;
    if (!view(weights, &given)) {
        Py_XDECREF(given.capsule);
        return NULL;
    }
    km_buffer tensors[KM_MAX_TENSORS];
    for (int i = 0; i < KM_MAX_TENSORS; i++)
        tensors[i] = buffer_of(&given.tensor);
    size_t bytes = km_plan_describe(held->plan)->packed_bytes;
    km_status status =
        held->packed.memory ? KM_OK : km_buffer_allocate(held->device, bytes, &held->packed);
    if (status == KM_OK)
        status = km_plan_pack(held->plan, tensors, held->packed, NULL);
    if (status == KM_OK)
        status = km_device_wait(held->device);
    Py_XDECREF(given.capsule);
    return none_or_raise(status);
}
