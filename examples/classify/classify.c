// Names the ImageNet class of each image with ResNet-18.
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "resnet.h"

static const char usage[] = "usage: classify WEIGHTS IMAGE... [--names FILE] "
                            "[--int8 CALIBRATION_IMAGES] [--logits] [--time REPEATS]";

static char names[CLASSES][128];

static void read_names(const char *path) {
    FILE *file = fopen(path, "r");
    for (int i = 0; i < CLASSES; i++)
        if (!file || fscanf(file, " %127[^\r\n]%*[^\n]", names[i]) != 1)
            stop(2, "%s: expected a file of %d lines", path, CLASSES);
    fclose(file);
}

// The middle square, averaged down to the network's size and normalized as in its training.
static void read_input(const char *path, float input[INPUT_COUNT]) {
    static const float means[3] = {0.485F, 0.456F, 0.406F}, spreads[3] = {0.229F, 0.224F, 0.225F};
    int width, height;
    unsigned char *pixels = image_read(path, &width, &height);
    int64_t side = width < height ? width : height;
    const unsigned char *corner = pixels + ((height - side) / 2 * width + (width - side) / 2) * 3;
    for (int i = 0; i < INPUT_COUNT; i++) {
        int row = i / 3 / SIDE, column = i / 3 % SIDE;
        float sum = 0, count = 0;
        for (int64_t h = row * side / SIDE; h * SIDE < (row + 1) * side; h++)
            for (int64_t w = column * side / SIDE; w * SIDE < (column + 1) * side; w++, count++)
                sum += (float)corner[(h * width + w) * 3 + i % 3];
        input[i] = (sum / count / 255 - means[i % 3]) / spreads[i % 3];
    }
    free(pixels);
}

static int print_best(const float logits[]) {
    int best = 0;
    for (int i = 0; i < CLASSES; i++)
        best = logits[i] > logits[best] ? i : best;
    double total = 0;
    for (int i = 0; i < CLASSES; i++)
        total += expf(logits[i] - logits[best]);
    printf("%.0f%% class %d%s%s", 100 / total, best, names[best][0] ? ", " : "", names[best]);
    return best;
}

typedef struct classifier {
    resnet exact, quantized;
    float ranges[MAX_ACTIVATIONS];
    bool prints_logits;
    int compared, agreed;
    double error_squares, logit_squares;
} classifier;

static void classify(classifier *c, const char *path, bool compares) {
    static float input[INPUT_COUNT];
    read_input(path, input);
    float *logits = resnet_run(&c->exact, input);
    printf("%s: ", path);
    int best = print_best(logits);
    if (compares) {
        float *rough = resnet_run(&c->quantized, input);
        printf("; int8: ");
        c->agreed += print_best(rough) == best;
        c->compared++;
        for (int i = 0; i < CLASSES; i++) {
            c->error_squares += (rough[i] - logits[i]) * (rough[i] - logits[i]);
            c->logit_squares += logits[i] * logits[i];
        }
        free(rough);
    }
    for (int i = 0; c->prints_logits && i < CLASSES; i++)
        printf("%s %.9g", i ? "" : "\nlogits:", logits[i]);
    printf("\n");
    free(logits);
}

int main(int count, char *arguments[]) {
    static const struct option options[] = {{"names", required_argument, NULL, 'n'},
                                            {"int8", required_argument, NULL, 'q'},
                                            {"logits", no_argument, NULL, 'l'},
                                            {"time", required_argument, NULL, 'r'},
                                            {0}};
    static classifier c;
    int calibrating = 0, repeats = 0;
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;)
        if (option == 'n')
            read_names(optarg);
        else if (option == 'q')
            calibrating = whole_number("--int8", optarg);
        else if (option == 'r')
            repeats = whole_number("--time", optarg);
        else if (option == 'l')
            c.prints_logits = true;
        else
            stop(2, usage);
    char **images = arguments + optind + 1;
    int image_count = count - optind - 1;
    if (image_count < 1)
        stop(2, usage);
    if (calibrating >= image_count)
        stop(2, "--int8 %d leaves none of the %d images to compare on", calibrating, image_count);

    km_device *device;
    check(km_device_open(KM_C, KM_DEFAULT_DEVICE, NULL, &device));
    resnet_build(&c.exact, device, arguments[optind], NULL);
    for (int i = 0; i < image_count; i++) {
        if (calibrating && i == calibrating)
            resnet_build(&c.quantized, device, arguments[optind], c.ranges);
        classify(&c, images[i], calibrating && i >= calibrating);
        if (i < calibrating)
            resnet_widen_ranges(&c.exact, c.ranges);
    }
    if (calibrating)
        printf("int8 agrees on %d of %d images; its logits are within %.1f%%\n", c.agreed,
               c.compared, 100 * sqrt(c.error_squares / c.logit_squares));
    if (repeats)
        network_time(calibrating ? &c.quantized.net : &c.exact.net, repeats);
    network_destroy(&c.quantized.net);
    network_destroy(&c.exact.net);
    km_device_close(device);
    return 0;
}
