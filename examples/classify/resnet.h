// ResNet-18 with batch norm folded in, in FP32 or in 8-bit integers.
#ifndef RESNET_H
#define RESNET_H

#include "network.h"

enum { SIDE = 224, INPUT_COUNT = SIDE * SIDE * 3, CLASSES = 1000, MAX_ACTIVATIONS = 32 };

// A square channels-last image. Each element stands for scale * (element - zero).
typedef struct activation {
    km_buffer buffer;
    km_type type;
    int size, channels, zero;
    float scale;
} activation;

typedef struct resnet {
    network net;
    weights weights;
    const float *ranges;
    activation activations[MAX_ACTIVATIONS]; // the input is the first
    int activation_count;
    km_buffer logits;
} resnet;

// With `ranges`, the largest magnitude of each activation, the network is quantized.
void resnet_build(resnet *r, km_device *device, const char *weights_path, const float ranges[]);
// The caller frees the logits.
float *resnet_run(resnet *r, const float input[INPUT_COUNT]);
// Widens `ranges` to cover the latest run of an FP32 network.
void resnet_widen_ranges(resnet *r, float ranges[MAX_ACTIVATIONS]);

#endif
