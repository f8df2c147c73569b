// kernmill._core: the C API's devices and plans as capsules. _core.pyi has the signatures.
#include "core.h"

#define DEVICE "kernmill.device"
#define PLAN "kernmill.plan"

static PyObject *tuple_of(const int64_t values[], int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) != 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static void add_name(const km_instance *instance, void *list) {
    append(list, PyUnicode_FromString(instance->name));
}

static PyObject *names(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *query;
    if (!PyArg_ParseTuple(arguments, "s", &query))
        return NULL;
    PyObject *list = PyList_New(0);
    km_status status = km_catalog_list(&kernmill_catalog, query, add_name, (void *)&list);
    if (status == KM_OK)
        return list;
    Py_XDECREF(list);
    return none_or_raise(status);
}

static void close_device(PyObject *capsule) {
    km_device_close(PyCapsule_GetPointer(capsule, DEVICE));
}

static PyObject *open_device(PyObject *module, PyObject *arguments) {
    (void)module;
    int gpu;
    km_device_options options = {.keep_kernels = true}; // a captured graph may outlive its plans
    if (!PyArg_ParseTuple(arguments, "ii", &gpu, &options.threads))
        return NULL;
    km_device *device;
    km_status status =
        km_device_open(gpu < 0 ? KM_C : KM_HIP, gpu < 0 ? 0 : gpu, &options, &device);
    return status == KM_OK ? PyCapsule_New(device, DEVICE, close_device) : none_or_raise(status);
}

static void destroy_plan(PyObject *capsule) {
    held_plan *held = PyCapsule_GetPointer(capsule, PLAN);
    km_buffer_free(held->device, held->packed);
    km_plan_destroy(held->plan);
    PyMem_Free(held);
}

static PyObject *hold(km_plan *plan, km_device *device) {
    held_plan *held = PyMem_Malloc(sizeof *held);
    if (!held) {
        km_plan_destroy(plan);
        return PyErr_NoMemory();
    }
    *held = (held_plan){.plan = plan, .device = device};
    return PyCapsule_New(held, PLAN, destroy_plan);
}

static PyObject *create_plan(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    const char *query, *problem, *tuning_path;
    int specialize, aligned, will_pack;
    if (!PyArg_ParseTuple(arguments, "Ossizpp", &capsule, &query, &problem, &specialize,
                          &tuning_path, &aligned, &will_pack))
        return NULL;
    km_device *device = PyCapsule_GetPointer(capsule, DEVICE);
    if (!device)
        return NULL;
    km_tuning *tuning = NULL;
    km_plan *plan = NULL;
    km_status status = tuning_path ? km_tuning_read(tuning_path, &tuning) : KM_OK;
    km_plan_options options = {.specialize = (km_specialize)specialize,
                               .tuning = tuning,
                               .aligned_only = aligned,
                               .will_pack = will_pack};
    if (status == KM_OK)
        status = km_plan_create(&kernmill_catalog, device, query, problem, &options, &plan);
    km_tuning_destroy(tuning);
    const char *note = plan ? km_plan_describe(plan)->tuning_note : NULL;
    if (note && PyErr_WarnEx(PyExc_UserWarning, note, 2) != 0) {
        km_plan_destroy(plan);
        return NULL;
    }
    return plan ? hold(plan, device) : none_or_raise(status);
}

static PyObject *describe_plan(PyObject *module, PyObject *capsule) {
    static const char *const roles[] = {
        [KM_INPUT] = "input", [KM_CONSTANT] = "constant", [KM_OUTPUT] = "output"};
    (void)module;
    const held_plan *held = PyCapsule_GetPointer(capsule, PLAN);
    if (!held)
        return NULL;
    const km_plan_info *info = km_plan_describe(held->plan);
    PyObject *tensors = PyList_New(0);
    for (const km_tensor *t = info->tensors; tensors && t < info->tensors + info->tensor_count; t++)
        append(&tensors,
               Py_BuildValue("ssssNN", t->name, roles[t->role], km_type_name(t->type), t->axes,
                             tuple_of(t->shape, t->rank), tuple_of(t->strides, t->rank)));
    return Py_BuildValue("ssKN", info->name, info->problem,
                         (unsigned long long)info->workspace_bytes, tensors);
}

static PyObject *prepare_plan(PyObject *module, PyObject *capsule) {
    (void)module;
    const held_plan *held = PyCapsule_GetPointer(capsule, PLAN);
    if (!held)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    km_status status = km_plan_prepare(held->plan);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

// Calls `action` with the two arguments: a plan, and anything.
static PyObject *with_plan(PyObject *arguments, PyObject *(*action)(held_plan *, PyObject *)) {
    PyObject *capsule, *other;
    if (!PyArg_UnpackTuple(arguments, NULL, 2, 2, &capsule, &other))
        return NULL;
    held_plan *held = PyCapsule_GetPointer(capsule, PLAN);
    return held ? action(held, other) : NULL;
}

static PyObject *pack_plan(PyObject *module, PyObject *arguments) {
    (void)module;
    return with_plan(arguments, pack_array);
}

static PyObject *run_plan(PyObject *module, PyObject *arguments) {
    (void)module;
    return with_plan(arguments, run_on_arrays);
}

static PyMethodDef functions[] = {{"names", names, METH_VARARGS, NULL},
                                  {"open_device", open_device, METH_VARARGS, NULL},
                                  {"create_plan", create_plan, METH_VARARGS, NULL},
                                  {"describe_plan", describe_plan, METH_O, NULL},
                                  {"prepare_plan", prepare_plan, METH_O, NULL},
                                  {"pack_plan", pack_plan, METH_VARARGS, NULL},
                                  {"run_plan", run_plan, METH_VARARGS, NULL},
                                  {"fingerprint", fingerprint, METH_O, NULL},
                                  {0}};

PyMODINIT_FUNC PyInit__core(void) { // NOLINT(bugprone-reserved-identifier): Python names it
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kernmill._core",
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", km_version()) != 0)
        Py_CLEAR(module);
    return module;
}
