#ifndef KERNMILL_PYTHON_CORE_H
#define KERNMILL_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernmill_catalog.h"

// What a plan's capsule holds. The plan keeps the device alive.
typedef struct held_plan {
    km_plan *plan;
    km_device *device;
    km_buffer packed;
} held_plan;

// None, or NULL with the library's message as the exception that suits the status.
static inline PyObject *none_or_raise(km_status status) {
    PyObject *kind = status == KM_INVALID       ? PyExc_ValueError
                     : status == KM_UNSUPPORTED ? PyExc_NotImplementedError
                     : status == KM_NO_MEMORY   ? PyExc_MemoryError
                                                : PyExc_RuntimeError;
    return status == KM_OK ? Py_NewRef(Py_None) : PyErr_Format(kind, "%s", km_last_error());
}

PyObject *fingerprint(PyObject *module, PyObject *list);
// These trust their arrays' forms. The list has an array for each of the plan's tensors.
PyObject *run_on_arrays(held_plan *held, PyObject *list);
PyObject *pack_array(held_plan *held, PyObject *weights);

#endif
