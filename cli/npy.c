#include "npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "tensor.h"

static const char magic[] = "\x93NUMPY";
static const char damaged[] = "its header is damaged";
static const char *const type_names[KM_TYPE_COUNT] = {
    [KM_FP32] = "<f4", [KM_FP16] = "<f2", [KM_I8] = "|i1", [KM_U8] = "|u1", [KM_I32] = "<i4"};

enum { MAGIC_BYTES = sizeof magic - 1, MAX_HEADER_BYTES = 10000 };

// The text after a key of the header's dictionary, or NULL.
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    if (!found)
        return NULL;
    found += strlen(key);
    return found + strspn(found, "'\": \t");
}

static const char *parse_type(const char *text, npy_array *array) {
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};
    array->big_endian = *text == '>';
    text += *text && strchr("<>|=", *text);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strncmp(text, known[i], 2) == 0 && !isdigit((unsigned char)text[2])) {
            array->kind = text[0];
            array->item_bytes = text[1] - '0';
            return NULL;
        }
    }
    return "its type is not one of float16 to float64, int8 to int64, uint8 to uint64 or bool";
}

static const char *parse_shape(const char *text, bool fortran_order, km_tensor *tensor) {
    if (*text++ != '(')
        return damaged;
    while (text += strspn(text, ", L"), *text != ')') {
        if (!isdigit((unsigned char)*text))
            return damaged;
        if (tensor->rank == KM_MAX_RANK)
            return "it has more than 8 axes";
        char *end;
        tensor->shape[tensor->rank++] = strtoll(text, &end, 10);
        text = end;
    }
    tensor->elements = 1;
    for (int i = 0; i < tensor->rank; i++) {
        int axis = fortran_order ? i : tensor->rank - 1 - i;
        tensor->strides[axis] = tensor->elements;
        if (__builtin_mul_overflow(tensor->elements, tensor->shape[axis], &tensor->elements))
            return "its shape is too large";
    }
    return NULL;
}

const char *npy_parse(const unsigned char *bytes, size_t size, npy_array *array) {
    *array = (npy_array){0};
    if (size < MAGIC_BYTES + 6 || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        return "it is not a .npy file; save one array with numpy.save";
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return "its .npy version is not 1, 2 or 3";
    size_t start = MAGIC_BYTES + (version == 1 ? 4 : 6), length = 0;
    for (size_t at = start - 1; at >= MAGIC_BYTES + 2; at--)
        length = length << 8 | bytes[at];
    if (length > MAX_HEADER_BYTES || length > size - start)
        return damaged;
    char header[MAX_HEADER_BYTES + 1];
    memcpy(header, bytes + start, length);
    header[length] = '\0';
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    const char *shape = value_of(header, "shape");
    if (!type || !order || !shape)
        return damaged;
    const char *fault = parse_type(type, array);
    if (!fault)
        fault = parse_shape(shape, *order == 'T', &array->tensor);
    if (fault)
        return fault;
    array->data = bytes + start + length;
    size_t room = (size - start - length) / (size_t)array->item_bytes;
    return (uint64_t)array->tensor.elements > room ? "it ends before its last element" : NULL;
}

// ---- Converting. The host is little-endian.

enum { BLOCK_ITEMS = 1024 };

INLINE void read_sized(npy_array array, const unsigned char *items, size_t count, int size,
                       double values[]) {
    uint16_t halves[BLOCK_ITEMS];
    int spare = 64 - 8 * size;
    for (size_t i = 0; i < count; i++) {
        union {
            uint64_t bits;
            double real;
            float single;
        } item = {0};
        memcpy(&item, items + i * (size_t)size, (size_t)size);
        if (array.big_endian)
            item.bits = __builtin_bswap64(item.bits) >> spare;
        if (array.kind == 'i')
            values[i] = (double)((int64_t)(item.bits << spare) >> spare);
        else if (array.kind != 'f')
            values[i] = (double)item.bits;
        else if (size == 2)
            halves[i] = (uint16_t)item.bits;
        else
            values[i] = size == 4 ? item.single : item.real;
    }
    if (array.kind == 'f' && size == 2)
        km_elements_read(KM_FP16, halves, count, values);
}

static void read_items(const npy_array *array, const unsigned char *items, size_t count,
                       double values[]) {
#pragma GCC unroll 4
    for (int size = 1; size <= 8; size *= 2)
        if (size == array->item_bytes)
            read_sized(*array, items, count, size, values);
}

static size_t block_size(int64_t left) {
    return (size_t)(left < BLOCK_ITEMS ? left : BLOCK_ITEMS);
}

// The element, counted in row-major order, that lies at this place in the file.
static int64_t element_at(const km_tensor *tensor, int64_t place) {
    int64_t element = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        element =
            element * tensor->shape[axis] + place / tensor->strides[axis] % tensor->shape[axis];
    return element;
}

// In the file's own order. Stops at the first element that an integer type cannot hold.
static npy_misfit convert(const npy_array *array, km_type type, char *to) {
    double values[BLOCK_ITEMS], stored[BLOCK_ITEMS];
    for (int64_t done = 0; done < array->tensor.elements; done += BLOCK_ITEMS) {
        size_t count = block_size(array->tensor.elements - done);
        char *block = to + (size_t)done * km_type_size(type);
        read_items(array, array->data + done * array->item_bytes, count, values);
        km_elements_write(type, block, count, values);
        if (!km_type_is_integer(type))
            continue;
        km_elements_read(type, block, count, stored);
        for (size_t i = 0; i < count; i++)
            if (stored[i] != values[i])
                return (npy_misfit){element_at(&array->tensor, done + (int64_t)i), values[i]};
    }
    return (npy_misfit){-1, 0};
}

static bool has_type(const npy_array *array, km_type type) {
    const char *name = type_names[type];
    return name && name[1] == array->kind && name[2] == '0' + array->item_bytes &&
           !array->big_endian;
}

bool npy_holds(const npy_array *array, km_type type) {
    return has_type(array, type) && is_dense(&array->tensor) && (uintptr_t)array->data % 16 == 0;
}

void *npy_convert(const npy_array *array, km_type type, npy_misfit *misfit) {
    const km_tensor *tensor = &array->tensor;
    *misfit = (npy_misfit){-1, 0};
    if (has_type(array, type) && !is_dense(tensor))
        return row_major_copy(tensor, array->data, array->item_bytes);
    void *converted = allocate((size_t)tensor->elements, km_type_size(type));
    *misfit = convert(array, type, converted);
    if (is_dense(tensor))
        return converted;
    void *dense = row_major_copy(tensor, converted, (int)km_type_size(type));
    free(converted);
    return dense;
}

static float *widen(const km_tensor *tensor, void *elements) {
    float *wide = allocate((size_t)tensor->elements, sizeof *wide);
    for (int64_t done = 0; done < tensor->elements; done += BLOCK_ITEMS) {
        double values[BLOCK_ITEMS];
        size_t count = block_size(tensor->elements - done);
        km_elements_read(tensor->type, (char *)elements + (size_t)done * km_type_size(tensor->type),
                         count, values);
        km_elements_write(KM_FP32, wide + done, count, values);
    }
    free(elements);
    return wide;
}

void npy_encode(const km_tensor *tensor, void **elements, npy_header *header, km_bytes parts[2]) {
    km_type type = type_names[tensor->type] ? tensor->type : KM_FP32;
    if (type != tensor->type)
        *elements = widen(tensor, *elements);
    char *text =
        format_text("{'descr': '%s', 'fortran_order': False, 'shape': (", type_names[type]);
    for (int axis = 0; axis < tensor->rank; axis++)
        text = extend(text, "%" PRId64 ", ", tensor->shape[axis]);
    text = extend(text, "), }");
    // One size keeps the data aligned, and has room for any shape within the limit of 2^48 bytes.
    int length = sizeof header->text - MAGIC_BYTES - 4;
    snprintf(header->text, sizeof header->text, "%s%c%c%c%c%-*s", magic, 1, 0, length, 0,
             length - 1, text);
    header->text[sizeof header->text - 1] = '\n';
    free(text);
    parts[0] = (km_bytes){header->text, sizeof header->text};
    parts[1] = (km_bytes){*elements, (size_t)tensor->elements * km_type_size(type)};
}
