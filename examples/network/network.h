// A list of plans that run in order: what the denoiser and the classifier share.
// Any failure prints its cause and ends the program.
#ifndef NETWORK_H
#define NETWORK_H

#include <kernmill.h>

enum { MAX_LAYERS = 64, MAX_LAYER_TENSORS = 6, MAX_BUFFERS = 8 * MAX_LAYERS };

typedef struct layer {
    km_plan *plan;
    km_buffer tensors[MAX_LAYER_TENSORS];
} layer;

typedef struct network {
    const km_catalog *catalog;
    km_device *device;
    layer layers[MAX_LAYERS];
    int layer_count;
    km_buffer buffers[MAX_BUFFERS], workspace;
    int buffer_count;
} network;

// A file of little-endian FP32 numbers, taken in order.
typedef struct weights {
    const char *path;
    float *values;
    size_t count, taken;
} weights;

_Noreturn void stop(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(km_status status);
void *allocate(size_t count, size_t size); // zeroed
int whole_number(const char *option, const char *text);

weights weights_read(const char *path);
const float *weights_take(weights *from, size_t count);
// Also checks that the network took them all.
void weights_close(weights *from);

km_buffer network_buffer(network *net, size_t bytes);
void network_write(network *net, km_buffer to, km_type type, const float values[], size_t count);
km_buffer network_constant(network *net, km_type type, const float values[], size_t count);
// The caller frees the values.
float *network_read(network *net, km_buffer from, km_type type, size_t count);

// `name` is op/layout, and `tensors` are in the plan's order.
layer *network_add(network *net, const char *name, km_type type, const km_buffer tensors[],
                   const char *problem, ...) __attribute__((format(printf, 5, 6)));
// Compiles all layers at once, and packs their weights.
void network_prepare(network *net);
void network_run(network *net);
// Prints the median time of each layer, and of the whole.
void network_time(network *net, int repeats);
void network_destroy(network *net);

// Three bytes a pixel. The caller frees them.
unsigned char *image_read(const char *path, int *width, int *height);
void image_write(const char *path, const unsigned char pixels[], int width, int height);

#endif
