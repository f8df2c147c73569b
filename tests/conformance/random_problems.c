// Prints seeded random problems for `kernmill check --rotate --file`. Keys that suit only some
// types, such as zero points, leave the others out by themselves.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define ANY_OF(...) ((const int[]){__VA_ARGS__})[below(COUNT_OF(((const int[]){__VA_ARGS__})))]

enum { MOST_PRODUCTS = 2000000, MOST_ELEMENTS = 100000 };

static uint64_t state;

static int below(size_t limit) {
    return (int)(next_random(&state) % limit);
}

static bool one_in(int chances) {
    return below((size_t)chances) == 0;
}

// Small, near a power of two or anything, since tiles end there.
static int extent(int most) {
    int near = (1 << below(9)) + below(3) - 1;
    int value = one_in(3) ? 1 + below(4) : one_in(2) ? near : 1 + below((size_t)most);
    return value < 1 || value > most ? 1 + below((size_t)most) : value;
}

static void print_sizes(const char *prefix, const int sizes[], int count) {
    for (int i = 0; i < count; i++)
        printf("%s%d", i ? "x" : prefix, sizes[i]);
}

static void print_post(bool channels) {
    // clang-format off
    static const char *const steps[] = {
        "bias", "bias,relu", "mul@channel", "add@channel", "prelu@channel", // these need channels
        "relu", "add", "sub", "mul", "max", "min", "prelu", "mul@scalar", "max@scalar", "scale:0.125",
        "lrelu:0.1", "elu:0.7", "softrelu", "sigmoid", "linear:0.01:3", "silu", "tanh", "gelu",
        "hardswish", "clamp:-2:5", "abs", "tanh,square", "abs,linear:1:1,sqrt"};
    // clang-format on
    size_t first = channels ? 0 : 5;
    for (int i = 0, count = ANY_OF(0, 0, 0, 1, 1, 2, 3); i < count; i++) {
        size_t span = channels && i == 0 && one_in(2) ? 2 : COUNT_OF(steps) - first;
        printf("%s%s", i ? "," : " post=", steps[first + (size_t)below(span)]);
    }
}

static void print_common_keys(bool channels) {
    print_post(channels);
    if (one_in(8)) {
        printf(" zero=%d", ANY_OF(-7, 1, 3, 128));
        printf(one_in(2) ? " out=I32" : " out_zero=%d", ANY_OF(0, 5, 100));
    } else if (one_in(4)) {
        km_type out = (km_type)below(KM_TYPE_COUNT);
        printf(" out=%s%s", km_type_name(out),
               km_type_is_integer(out) && one_in(2) ? " round=trunc" : "");
    }
    putchar('\n');
}

// Depthwise, with a multiplier, in small groups, narrow, or dense.
static void pick_channels(int *g, int *c, int *k) {
    int kind = below(6);
    *g = kind < 2 ? extent(70) : kind == 2 ? extent(20) : ANY_OF(1, 1, 1, 2, 3);
    *c = kind < 2 ? 1 : kind == 2 ? ANY_OF(2, 3, 4, 8, 16) : kind == 3 ? extent(9) : extent(96);
    *k = kind == 0 ? 1 : kind == 1 ? extent(3) : kind == 2 && !one_in(3) ? *c : extent(96);
}

static bool print_conv(void) {
    int rank = ANY_OF(1, 2, 2, 2, 3), n = extent(4), g, c, k;
    pick_channels(&g, &c, &k);
    int in[3], filter[3], stride[3], dilation[3], left[3], right[3];
    double pixels = n * g, products = pixels * c * k;
    bool plain = one_in(2), square = one_in(2);
    bool has_whole_rows = one_in(6); // which kernels read in aligned runs, even from planes
    for (int i = 0; i < rank; i++) {
        in[i] = extent(rank == 1 ? 300 : rank == 2 ? 40 : 12);
        filter[i] = i && square ? filter[0] : ANY_OF(1, 1, 2, 3, 3, 3, 3, 4, 5, 7, 11);
        stride[i] = i && square ? stride[0] : plain ? ANY_OF(1, 1, 2) : ANY_OF(1, 1, 2, 3, 4);
        dilation[i] = plain ? 1 : ANY_OF(1, 1, 2, 3);
        if (has_whole_rows && i == rank - 1)
            in[i] = 16 * ANY_OF(1, 1, 2), filter[i] = stride[i] = 1;
        int span = dilation[i] * (filter[i] - 1) + 1;
        bool keeps_size = plain || (has_whole_rows && i == rank - 1);
        left[i] = keeps_size ? span / 2 : below((size_t)span + 2);
        right[i] = keeps_size ? span / 2 : below((size_t)span + 3) - 1;
        int padded = in[i] + left[i] + right[i], outputs = (padded - span) / stride[i] + 1;
        if (padded < span)
            return false;
        pixels *= padded;
        products *= outputs * filter[i];
    }
    if (products > MOST_PRODUCTS || pixels * (c + k) > 2 * MOST_ELEMENTS)
        return false;
    printf("n=%d g=%d c=%d k=%d", n, g, c, k);
    print_sizes(" in=", in, rank);
    print_sizes(" filter=", filter, rank);
    print_sizes(" stride=", stride, rank);
    print_sizes(" dilation=", dilation, rank);
    print_sizes(" pad=", left, rank);
    print_sizes(":", right, rank);
    print_common_keys(true);
    return true;
}

static bool print_gemm(void) {
    int batch = one_in(3) ? extent(40) : 1, m = extent(300), n = extent(300);
    int k = one_in(50) ? 0 : extent(one_in(8) ? 20000 : 300), rows = extent(8);
    if ((double)batch * m * n * (k + 20) > MOST_PRODUCTS)
        return false;
    printf("batch=%d m=%d n=%d k=%d", batch, m, n, k);
    if (one_in(4))
        printf(" alpha=%g", ANY_OF(1, -2, 3, 4) / 4.0);
    if (one_in(4))
        printf(" beta=%g", ANY_OF(1, -2, 4) / 4.0);
    if (m % rows == 0 && one_in(4))
        printf(" plane=%d:%d", rows, below(3));
    print_common_keys(true);
    return true;
}

static bool print_reduce(void) {
    static const char *const functions[] = {
        "sum",
        "mean",
        "max",
        "min",
        "mul",
        "norm_lp_max",
        "norm_lp_sum",
        "norm_lp_power_p_max",
        "norm_lp_power_p_sum",
    };
    int rank = one_in(4) ? 1 + below(KM_MAX_RANK) : 1 + below(3), shape[KM_MAX_RANK];
    double elements = 1;
    for (int i = 0; i < rank; i++)
        elements *= shape[i] = extent(rank > 4 ? 6 : one_in(4) ? 30000 : 200);
    if (elements > MOST_ELEMENTS)
        return false;
    print_sizes("shape=", shape, rank);
    for (int i = 0, axes = 1 + below((1U << rank) - 1), count = 0; i < rank; i++)
        if (axes >> i & 1)
            printf("%s%d", count++ ? "," : " axes=", i);
    const char *function = functions[below(COUNT_OF(functions))];
    printf(" fn=%s", function);
    if (*function == 'n')
        printf(" p=%g", ANY_OF(2, 3, 4, 4, 6) / 2.0);
    if (*function == 'n' && one_in(2))
        printf(" eps=%g", ANY_OF(1, 100) / 8.0);
    print_common_keys(false);
    return true;
}

int main(int argc, char **argv) {
    const char *op = argc == 4 ? argv[1] : "";
    bool (*print)(void) = strncmp(op, "conv", 4) == 0 ? print_conv
                          : strcmp(op, "gemm") == 0   ? print_gemm
                          : strcmp(op, "reduce") == 0 ? print_reduce
                                                      : NULL;
    if (!print)
        die(EXIT_BAD_INPUT, "usage: random_problems conv|gemm|reduce COUNT SEED");
    state = strtoull(argv[3], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0;)
        left -= print();
    return EXIT_DONE;
}
