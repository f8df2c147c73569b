// Open Image Denoise's U-Net on kernmill's C API.
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "denoise_kernels.h"
#include "network.h"

static const char usage[] =
    "usage: denoise WEIGHTS NOISY OUTPUT.png [--albedo IMAGE] [--normal IMAGE] "
    "[--target c|hip|opencl] [--time REPEATS]";

enum { LEVELS = 4, INPUT_CHANNELS = 9 };

// Some channels of a channels-last buffer that has `pitch` of them.
typedef struct slice {
    km_buffer buffer;
    int height, width, channels, pitch;
} slice;

typedef struct unet {
    network net;
    km_type type;
    weights weights;
    km_buffer spare[2];
    slice input, output;
} unet;

static size_t pixels_of(slice s) {
    return (size_t)s.height * (size_t)s.width;
}

static slice channels_of(const unet *u, slice whole, int first, int count) {
    whole.buffer.offset += (size_t)first * km_type_size(u->type);
    whole.channels = count;
    return whole;
}

// Room for a result that only the next layer reads.
static slice spare_for(const unet *u, slice x, int height, int width, int channels) {
    return (slice){u->spare[x.buffer.memory == u->spare[0].memory], height, width, channels,
                   channels};
}

static slice add_layer(unet *u, const char *name, const km_buffer tensors[], slice x, slice y,
                       const char *keys) {
    const char *group = strcmp(name, "conv_fwd/NHWC") == 0 ? "0x" : "";
    network_add(&u->net, name, u->type, tensors,
                "in=%dx%d c=%d %s x.strides=0x%dx%dx%s1 y.strides=0x%dx%dx%s1", x.height, x.width,
                x.channels, keys, x.width * x.pitch, x.pitch, group, y.width * y.pitch, y.pitch,
                group);
    return y;
}

// The file has weights for the first `c` of x's channels; any others are padding.
static slice convolve(unet *u, slice x, int c, int k) {
    size_t rows = (size_t)k * 9;
    float *padded = allocate(rows * (size_t)x.channels, sizeof(float));
    for (size_t row = 0; row < rows; row++)
        memcpy(padded + row * (size_t)x.channels, weights_take(&u->weights, (size_t)c),
               (size_t)c * sizeof(float));
    km_buffer w = network_constant(&u->net, u->type, padded, rows * (size_t)x.channels);
    km_buffer bias =
        network_constant(&u->net, u->type, weights_take(&u->weights, (size_t)k), (size_t)k);
    free(padded);
    slice y = spare_for(u, x, x.height, x.width, k);
    char keys[64];
    snprintf(keys, sizeof keys, "k=%d filter=3 pad=1 post=bias,relu", k);
    return add_layer(u, "conv_fwd/NHWC", (km_buffer[]){x.buffer, w, y.buffer, bias}, x, y, keys);
}

static slice resize(unet *u, const char *name, slice x, slice y) {
    return add_layer(u, name, (km_buffer[]){x.buffer, y.buffer}, x, y, "");
}

// Each level has one buffer for its join: first what comes up from below, then what was skipped.
static void build(unet *u, int height, int width) {
    static const int going_down[LEVELS] = {32, 48, 64, 80}, coming_up[LEVELS] = {64, 96, 112, 96};
    // GPUs load 16 bytes at a time, so there the input has channels of zeros after its own.
    int padded = km_device_describe(u->net.device)->is_gpu ? 16 : INPUT_CHANNELS;
    size_t pixel_bytes = (size_t)height * (size_t)width * km_type_size(u->type);
    slice joins[LEVELS], skips[LEVELS];
    for (int level = 0; level < LEVELS; level++) {
        int skipped = level ? going_down[level - 1] : padded, pitch = coming_up[level] + skipped;
        km_buffer buffer = network_buffer(&u->net, (pixel_bytes >> 2 * level) * (size_t)pitch);
        joins[level] = (slice){buffer, height >> level, width >> level, pitch, pitch};
        skips[level] = channels_of(u, joins[level], coming_up[level], skipped);
    }
    for (int i = 0; i < 2; i++)
        u->spare[i] = network_buffer(&u->net, pixel_bytes * 64);

    u->input = skips[0];
    slice x = convolve(u, u->input, INPUT_CHANNELS, 32);
    for (int level = 1; level <= LEVELS; level++) {
        x = convolve(u, x, x.channels, going_down[level - 1]);
        x = resize(u, "pool/NHWC", x,
                   level < LEVELS ? skips[level]
                                  : spare_for(u, x, x.height / 2, x.width / 2, x.channels));
    }
    x = convolve(u, convolve(u, x, 80, 96), 96, 96);
    for (int level = LEVELS - 1; level >= 0; level--) {
        slice join = joins[level];
        resize(u, "upsample/NHWC", x, channels_of(u, join, 0, x.channels));
        int k = level ? coming_up[level - 1] : 64;
        x = convolve(u, join, level ? join.channels : x.channels + INPUT_CHANNELS, k);
        x = convolve(u, x, k, level ? k : 32);
    }
    u->output = convolve(u, x, 32, 3);
    weights_close(&u->weights);
    network_prepare(&u->net);
}

// Colour, albedo and normal. Absent ones, and the margin up to a multiple of 16 pixels, are zero.
static void write_input(unet *u, unsigned char *const images[3], int height, int width) {
    slice in = u->input;
    size_t size = km_type_size(u->type), first = in.buffer.offset / size;
    void *join = allocate(pixels_of(in) * (size_t)in.pitch, size);
    for (int64_t pixel = 0; pixel < (int64_t)height * width; pixel++) {
        int64_t at = (pixel / width * in.width + pixel % width) * in.pitch + (int64_t)first;
        for (int image = 0; image < 3; image++)
            for (int c = 0; images[image] && c < 3; c++)
                km_element_write(u->type, join, at + 3 * image + c,
                                 images[image][3 * pixel + c] / 255.0);
    }
    check(km_buffer_write(u->net.device, (km_buffer){in.buffer.memory, 0}, join,
                          pixels_of(in) * (size_t)in.pitch * size));
    free(join);
}

static void read_output(unet *u, unsigned char pixels[], int height, int width) {
    float *values = network_read(&u->net, u->output.buffer, u->type, pixels_of(u->output) * 3);
    for (int64_t h = 0; h < height; h++)
        for (int64_t i = 0; i < width * 3; i++)
            km_element_write(KM_U8, pixels, h * width * 3 + i,
                             255.0 * values[h * u->output.width * 3 + i]);
    free(values);
}

int main(int count, char *arguments[]) {
    static const struct option options[] = {{"albedo", required_argument, NULL, 1},
                                            {"normal", required_argument, NULL, 2},
                                            {"target", required_argument, NULL, 't'},
                                            {"time", required_argument, NULL, 'r'},
                                            {0}};
    const char *paths[3] = {0};
    km_target target = KM_C;
    int repeats = 0;
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        if (option == 't')
            check(km_target_from_name(optarg, &target));
        else if (option == 'r')
            repeats = whole_number("--time", optarg);
        else if (option == 1 || option == 2)
            paths[option] = optarg;
        else
            stop(2, usage);
    if (count - optind != 3)
        stop(2, usage);

    int width, height, own_width, own_height;
    unsigned char *images[3] = {image_read(arguments[optind + 1], &width, &height)};
    for (int i = 1; i < 3; i++) {
        images[i] = paths[i] ? image_read(paths[i], &own_width, &own_height) : NULL;
        if (paths[i] && (own_width != width || own_height != height))
            stop(2, "%s: it is %dx%d, but the noisy image is %dx%d", paths[i], own_width,
                 own_height, width, height);
    }
    static unet u = {.net.catalog = &denoise_kernels};
    u.weights = weights_read(arguments[optind]);
    check(km_device_open(target, KM_DEFAULT_DEVICE, NULL, &u.net.device));
    u.type = km_device_describe(u.net.device)->is_gpu ? KM_FP16 : KM_FP32;
    build(&u, (height + 15) / 16 * 16, (width + 15) / 16 * 16);
    write_input(&u, images, height, width);
    network_run(&u.net);
    read_output(&u, images[0], height, width);
    image_write(arguments[optind + 2], images[0], width, height);
    if (repeats)
        network_time(&u.net, repeats);

    network_destroy(&u.net);
    km_device_close(u.net.device);
    for (int i = 0; i < 3; i++)
        free(images[i]);
    return 0;
}
