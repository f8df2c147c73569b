// Sharpens an image with the kernel that a layout string names:
//   filter NHWGC photo.ppm sharp.ppm [c|hip|opencl]
#include <stdio.h>
#include <stdlib.h>

#include "kernmill_catalog.h"

static void need(bool holds, const char *message) {
    if (holds)
        return;
    fprintf(stderr, "filter: %s\n", message);
    exit(2);
}

static void check(km_status status) {
    need(status == KM_OK, km_last_error());
}

// A number of a PPM header, with the comments before it and the one space after it.
static int read_number(FILE *file) {
    char word[8] = "";
    while (fscanf(file, " %1[#]%*[^\n]", word) == 1)
        continue;
    return fscanf(file, "%7[0-9]%*c", word) == 1 ? (int)strtol(word, NULL, 10) : 0;
}

// Where byte i of an image lies in a tensor, whatever its layout. Each colour is a group.
static int64_t place(const km_tensor *tensor, int64_t i, int width) {
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        char letter = tensor->axes[axis];
        int64_t index = letter == 'G' ? i % 3 : letter == 'W' ? i / 3 % width : i / 3 / width;
        offset += tensor->shape[axis] > 1 ? index * tensor->strides[axis] : 0;
    }
    return offset;
}

static void sharpen(const char *query, unsigned char *image, int width, int height) {
    km_conv_problem problem = KM_CONV_PROBLEM;
    problem.g = 3, problem.c = problem.k = 1;
    problem.in = (km_list){2, {height, width}};
    problem.filter = (km_list){1, {3}};
    problem.pad.left = problem.pad.right = (km_list){1, {1}};
    problem.common.post = "clamp:0:255";

    km_target target;
    km_device *device;
    km_plan *plan;
    check(km_query_target(&kernmill_catalog, query, &target));
    check(km_device_open(target, KM_DEFAULT_DEVICE, NULL, &device));
    check(km_plan_create_typed(&kernmill_catalog, device, query, &problem.common, NULL, &plan));
    check(km_plan_prepare(plan));
    const km_plan_info *info = km_plan_describe(plan);
    const km_tensor *x = &info->tensors[0], *y = &info->tensors[2];
    printf("%s on %s\n", info->name, km_device_describe(device)->name);

    const float taps[9] = {0, -1, 0, -1, 5, -1, 0, -1, 0};
    float *pixels = malloc(x->bytes);
    need(pixels, "out of memory");
    for (int64_t i = 0; i < x->elements; i++)
        pixels[place(x, i, width)] = image[i];
    km_buffer buffers[4]; // x, w, y and the workspace
    for (int i = 0; i < 4; i++)
        check(km_buffer_allocate(device, i < 3 ? info->tensors[i].bytes : info->workspace_bytes,
                                 &buffers[i]));
    check(km_buffer_write(device, buffers[0], pixels, x->bytes));
    for (size_t g = 0; g < 3; g++)
        check(km_buffer_write(device, (km_buffer){buffers[1].memory, g * sizeof taps}, taps,
                              sizeof taps));

    check(km_plan_run(plan, buffers, buffers[3], NULL));

    check(km_buffer_read(device, pixels, buffers[2], y->bytes));
    for (int64_t i = 0; i < y->elements; i++)
        image[i] = (unsigned char)(pixels[place(y, i, width)] + 0.5F);
    free(pixels);
    for (int i = 0; i < 4; i++)
        km_buffer_free(device, buffers[i]);
    km_plan_destroy(plan);
    km_device_close(device);
}

int main(int argc, char **argv) {
    need(argc == 4 || argc == 5, "usage: filter LAYOUT IN.ppm OUT.ppm [TARGET]");
    FILE *in = fopen(argv[2], "rb");
    need(in && fgetc(in) == 'P' && fgetc(in) == '6', "the input must be a binary PPM file");
    int width = read_number(in), height = read_number(in);
    need(read_number(in) == 255 && width > 0 && height > 0, "the input must have 8-bit colours");
    size_t bytes = (size_t)width * (size_t)height * 3;
    unsigned char *image = malloc(bytes);
    need(image && fread(image, 1, bytes, in) == bytes, "the input is cut short");
    fclose(in);

    char query[KM_MAX_NAME_BYTES];
    snprintf(query, sizeof query, "conv_fwd/%s/FP32/%s", argv[1], argc == 5 ? argv[4] : "c");
    sharpen(query, image, width, height);

    FILE *out = fopen(argv[3], "wb");
    need(out && fprintf(out, "P6\n%d %d\n255\n", width, height) > 0 &&
             fwrite(image, 1, bytes, out) == bytes && fclose(out) == 0,
         "cannot write the output");
    free(image);
    return 0;
}
