#include "resnet.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "classify_kernels.h"

typedef enum values { ANY_SIGN, AFTER_RELU, KEPT_IN_FP32 } values;

static size_t count_of(activation a) {
    return (size_t)a.size * (size_t)a.size * (size_t)a.channels;
}

static activation add_activation(resnet *r, int size, int channels, values kind) {
    activation a = {.type = KM_FP32, .size = size, .channels = channels, .scale = 1};
    if (r->ranges && kind != KEPT_IN_FP32) {
        a.type = KM_U8;
        a.zero = kind == ANY_SIGN ? 128 : 0;
        a.scale = fmaxf(r->ranges[r->activation_count], 1e-6F) / (float)(255 - a.zero);
    }
    a.buffer = network_buffer(&r->net, count_of(a) * km_type_size(a.type));
    return r->activations[r->activation_count++] = a;
}

typedef struct constants {
    km_buffer w, bias, factors;
} constants;

// Each output channel has a scale of its own. Its factor takes a sum to multiples of `unit`.
static constants quantize(resnet *r, const float w[], const float bias[], size_t k, size_t terms,
                          float input_scale, float unit) {
    float *codes = allocate(k * (terms + 2), sizeof(float));
    float *biases = codes + k * terms, *factors = biases + k;
    for (size_t i = 0; i < k; i++) {
        float scale = fabsf(bias[i]) / input_scale / 0x1p30F + 1e-20F; // the bias must fit too
        for (size_t j = 0; j < terms; j++)
            scale = fmaxf(scale, fabsf(w[i * terms + j]) / 127);
        for (size_t j = 0; j < terms; j++)
            codes[i * terms + j] = w[i * terms + j] / scale;
        biases[i] = bias[i] / (scale * input_scale);
        factors[i] = scale * input_scale / unit;
    }
    constants made = {network_constant(&r->net, KM_I8, codes, k * terms),
                      network_constant(&r->net, KM_I32, biases, k),
                      network_constant(&r->net, KM_FP32, factors, k)};
    free(codes);
    return made;
}

// A convolution, with its bias, the block's shortcut if given, and relu, in one plan.
static activation convolve(resnet *r, activation x, int k, int filter, int stride, values kind,
                           const activation *shortcut) {
    size_t terms = (size_t)filter * (size_t)filter * (size_t)x.channels;
    const float *w = weights_take(&r->weights, (size_t)k * terms);
    const float *bias = weights_take(&r->weights, (size_t)k);
    activation y = add_activation(r, x.size / stride, k, kind), added = shortcut ? *shortcut : y;
    const char *relu = kind == ANY_SIGN ? "" : ",relu";
    char post[128];
    km_buffer tensors[MAX_LAYER_TENSORS] = {x.buffer, [2] = y.buffer, [4] = added.buffer,
                                            added.buffer};
    if (!r->ranges) {
        tensors[1] = network_constant(&r->net, KM_FP32, w, (size_t)k * terms);
        tensors[3] = network_constant(&r->net, KM_FP32, bias, (size_t)k);
        snprintf(post, sizeof post, "bias%s%s", shortcut ? ",add" : "", relu);
    } else {
        // The shortcut is added as raw codes, so the sum is brought to its scale first.
        constants c = quantize(r, w, bias, (size_t)k, terms, x.scale, added.scale);
        tensors[1] = c.w, tensors[3] = c.bias, tensors[4] = c.factors;
        double ratio = added.scale / y.scale;
        if (shortcut)
            snprintf(post, sizeof post, "bias,mul@channel,add,linear:%.9g:%.9g", ratio,
                     -ratio * added.zero);
        else
            snprintf(post, sizeof post, "bias%s,mul@channel", relu);
    }
    network_add(&r->net, "conv_fwd/NHWC", x.type, tensors,
                "c=%d k=%d in=%dx%d filter=%d stride=%d pad=%d post=%s out=%s zero=%d out_zero=%d",
                x.channels, k, x.size, x.size, filter, stride, filter / 2, post,
                km_type_name(y.type), x.zero, y.zero);
    return y;
}

static activation add_block(resnet *r, activation x, int k) {
    int stride = k / x.channels;
    activation shortcut = stride > 1 ? convolve(r, x, k, 1, stride, ANY_SIGN, NULL) : x;
    activation middle = convolve(r, x, k, 3, stride, AFTER_RELU, NULL);
    return convolve(r, middle, k, 3, 1, AFTER_RELU, &shortcut);
}

void resnet_build(resnet *r, km_device *device, const char *weights_path, const float ranges[]) {
    *r = (resnet){.net = {.catalog = &classify_kernels, .device = device},
                  .weights = weights_read(weights_path),
                  .ranges = ranges};
    network *net = &r->net;
    activation stem =
        convolve(r, add_activation(r, SIDE, 3, ANY_SIGN), 64, 7, 2, KEPT_IN_FP32, NULL);
    activation x = add_activation(r, stem.size / 2, 64, AFTER_RELU);
    network_add(net, "pool/NHWC", KM_FP32, (km_buffer[]){stem.buffer, x.buffer},
                "c=64 in=112x112 window=3 pad=1 post=scale:%.9g out=%s", 1 / x.scale,
                km_type_name(x.type));
    for (int block = 0; block < 8; block++)
        x = add_block(r, x, 64 << block / 2);
    km_buffer mean = add_activation(r, 1, 512, KEPT_IN_FP32).buffer;
    network_add(net, "reduce/ROW", x.type, (km_buffer[]){x.buffer, mean},
                "shape=49x512 axes=0 fn=mean post=scale:%.9g out=FP32", x.scale);
    km_buffer w =
        network_constant(net, KM_FP32, weights_take(&r->weights, CLASSES * 512), CLASSES * 512);
    km_buffer bias = network_constant(net, KM_FP32, weights_take(&r->weights, CLASSES), CLASSES);
    r->logits = network_buffer(net, CLASSES * sizeof(float));
    network_add(net, "gemm/NT", KM_FP32, (km_buffer[]){mean, w, r->logits, bias},
                "m=1 n=%d k=512 post=bias", CLASSES);
    weights_close(&r->weights);
    network_prepare(net);
}

float *resnet_run(resnet *r, const float input[INPUT_COUNT]) {
    activation in = r->activations[0];
    float *elements = allocate(INPUT_COUNT, sizeof(float));
    for (int i = 0; i < INPUT_COUNT; i++)
        elements[i] = input[i] / in.scale + (float)in.zero;
    network_write(&r->net, in.buffer, in.type, elements, INPUT_COUNT);
    free(elements);
    network_run(&r->net);
    return network_read(&r->net, r->logits, KM_FP32, CLASSES);
}

void resnet_widen_ranges(resnet *r, float ranges[MAX_ACTIVATIONS]) {
    for (int i = 0; i < r->activation_count; i++) {
        size_t count = count_of(r->activations[i]);
        float *elements = network_read(&r->net, r->activations[i].buffer, KM_FP32, count);
        for (size_t j = 0; j < count; j++)
            ranges[i] = fmaxf(ranges[i], fabsf(elements[j]));
        free(elements);
    }
}
