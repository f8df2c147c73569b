// The run command: one plan over .npy files.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "npy.h"
#include "stage.h"
#include "tensor.h"

static char *names_with_role(const km_plan_info *info, bool outputs) {
    char *names = NULL;
    for (const km_tensor *t = info->tensors; t < info->tensors + info->tensor_count; t++)
        if ((t->role == KM_OUTPUT) == outputs)
            names = extend(names, "%s%s", names ? ", " : "", t->name);
    return names;
}

// Sorts NAME=FILE words into `paths`, by tensor index.
static void assign_files(const km_plan *plan, word_list list, bool outputs, const char *paths[]) {
    const km_plan_info *info = km_plan_describe(plan);
    const char *option = outputs ? "-o" : "-i";
    for (int i = 0; i < list.count; i++) {
        const char *word = list.words[i], *equals = strchr(word, '=');
        char *name = format_text("%.*s", equals ? (int)(equals - word) : 0, word);
        int index = km_plan_tensor(plan, name);
        if (!equals || !equals[1] || index < 0 ||
            (info->tensors[index].role == KM_OUTPUT) != outputs)
            die(EXIT_BAD_INPUT, "%s '%s': expected NAME=FILE, with NAME one of %s", option, word,
                names_with_role(info, outputs));
        if (paths[index])
            die(EXIT_BAD_INPUT, "%s names %s twice", option, name);
        paths[index] = equals + 1;
        free(name);
    }
}

static const char *path_of(const km_plan_info *info, const char *const paths[], int index) {
    const km_tensor *tensor = &info->tensors[index];
    if (!paths[index])
        die(EXIT_BAD_INPUT, "%s needs a file: add %s %s=FILE.npy", tensor->name,
            tensor->role == KM_OUTPUT ? "-o" : "-i", tensor->name);
    return paths[index];
}

// The tensor with the shape that its file has.
static km_tensor file_form(const km_tensor *tensor, bool merged, bool shortened) {
    km_tensor form = {.type = tensor->type, .elements = tensor->elements};
    int64_t carried = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        char letter = tensor->axes[axis];
        carried *= tensor->shape[axis];
        if ((merged && letter == tensor->merged_axis && axis + 1 < tensor->rank) ||
            (shortened && letter == tensor->optional_axis && carried == 1))
            continue;
        form.shape[form.rank++] = carried;
        carried = 1;
    }
    return form;
}

static bool fits(const km_tensor *tensor, const km_tensor *file) {
    if (tensor->elements == 1 && file->elements == 1 && file->rank <= 1)
        return true;
    for (int way = 0; way < 4; way++) {
        km_tensor form = file_form(tensor, way & 1, way & 2);
        if (form.rank == file->rank &&
            memcmp(form.shape, file->shape, sizeof(int64_t) * (size_t)form.rank) == 0)
            return true;
    }
    return false;
}

// The elements that a view stores: a broadcast axis has one.
static km_tensor stored_part(km_tensor tensor) {
    for (int axis = 0; axis < tensor.rank && tensor.elements > 0; axis++) {
        if (tensor.strides[axis] == 0) {
            tensor.elements /= tensor.shape[axis];
            tensor.shape[axis] = 1;
        }
    }
    return tensor;
}

static void check_file(const km_tensor *tensor, const char *path, const npy_array *array) {
    if (!fits(tensor, &array->tensor)) {
        km_tensor plain = file_form(tensor, false, true), merged = file_form(tensor, true, true);
        bool both = merged.rank != plain.rank;
        die(EXIT_BAD_INPUT, "%s: its shape is %s, but %s (%s) needs %s%s%s", path,
            array->tensor.rank ? join_sizes(array->tensor.shape, array->tensor.rank).text : "()",
            tensor->name, tensor->axes, join_sizes(plain.shape, plain.rank).text,
            both ? " or " : "", both ? join_sizes(merged.shape, merged.rank).text : "");
    }
    if (km_type_is_integer(tensor->type) && array->kind == 'f')
        die(EXIT_BAD_INPUT, "%s: it holds floats, but %s is %s and needs an integer file", path,
            tensor->name, km_type_name(tensor->type));
}

// Sets tensor `index` of the inputs. A file that needs no change is used where it was read.
static void read_input(const km_tensor *whole, const char *path, input_data *inputs, int index) {
    const km_tensor tensor = stored_part(*whole);
    size_t size;
    unsigned char *bytes = read_file(path, &size);
    npy_array array;
    const char *fault = npy_parse(bytes, size, &array);
    if (fault)
        die(EXIT_BAD_INPUT, "%s: %s", path, fault);
    check_file(&tensor, path, &array);
    if (npy_holds(&array, tensor.type) && is_dense(&tensor)) {
        inputs->tensors[index] = array.data;
        inputs->owned[index] = bytes;
        return;
    }
    npy_misfit misfit;
    void *dense = npy_convert(&array, tensor.type, &misfit);
    if (misfit.element >= 0)
        die(EXIT_BAD_INPUT, "%s: element [%s] is %.0f, outside the range of %s", path,
            element_position(&array.tensor, misfit.element).text, misfit.value,
            km_type_name(tensor.type));
    free(bytes);
    inputs->tensors[index] = inputs->owned[index] = as_view(&tensor, dense);
}

static void write_stream(const char *path, const km_bytes parts[2]) {
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "wb");
    if (!file)
        die(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
    for (int i = 0; i < 2; i++)
        fwrite(parts[i].data, 1, parts[i].size, file);
    if (file != stdout && (ferror(file) || fclose(file) != 0))
        die(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
}

// A file appears whole or not at all. A pipe or a device is written in place.
static void write_output(const km_tensor *tensor, const char *path, void **elements) {
    *elements = as_dense(tensor, *elements);
    km_tensor form = file_form(tensor, false, true);
    npy_header header;
    km_bytes parts[2];
    npy_encode(&form, elements, &header, parts);
    struct stat facts;
    if (strcmp(path, "-") == 0 || (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        write_stream(path, parts);
    else
        require(km_file_replace(path, parts, 2));
}

static void compute_reference(const km_plan *plan, const input_data *data) {
    const km_plan_info *info = km_plan_describe(plan);
    for (int index = 0; index < info->tensor_count; index++) {
        const km_tensor *tensor = &info->tensors[index];
        for (int64_t i = 0; tensor->role == KM_OUTPUT && i < tensor->elements; i++)
            km_element_write(tensor->type, data->owned[index], element_offset(tensor, i),
                             km_plan_reference(plan, data->tensors, index, i).value);
    }
}

static void compute(stage place, km_plan *plan, const input_data *data) {
    const km_plan_info *info = km_plan_describe(plan);
    require(km_plan_prepare(plan));
    require(stage_tensors(&place, info, data, 1));
    require(stage_scratch(&place, info));
    require(run_staged(&place, plan, 0, NULL));
    require(km_device_wait(place.device));
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role == KM_OUTPUT)
            require(read_staged(&place, i, data->owned[i]));
    free_stage(&place);
}

int run_command(const options *chosen) {
    km_device *device = open_device(chosen);
    km_plan *plan = create_plan(chosen, device);
    const km_plan_info *info = km_plan_describe(plan);
    const char *paths[KM_MAX_TENSORS] = {0};
    assign_files(plan, chosen->inputs, false, paths);
    assign_files(plan, chosen->outputs, true, paths);
    input_data data = {0};
    for (int i = 0; i < info->tensor_count; i++) {
        const char *path = path_of(info, paths, i);
        if (info->tensors[i].role == KM_OUTPUT)
            data.tensors[i] = data.owned[i] = allocate(info->tensors[i].bytes, 1);
        else
            read_input(&info->tensors[i], path, &data, i);
    }
    if (chosen->reference)
        compute_reference(plan, &data);
    else
        compute((stage){chosen, device, .is_bare = true}, plan, &data);
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role == KM_OUTPUT)
            write_output(&info->tensors[i], path_of(info, paths, i), &data.owned[i]);
    free_inputs(&data);
    km_plan_destroy(plan);
    km_device_close(device);
    return EXIT_DONE;
}
