#ifndef KERNMILL_PYTHON_CORE_H
#define KERNMILL_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernmill_catalog.h"

PyObject *tuple_of(const int64_t values[], int count);
PyObject *read_dlpack(PyObject *module, PyObject *capsule);

#endif
