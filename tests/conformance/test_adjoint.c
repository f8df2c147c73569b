// <y, fwd(x, w)> = <bwd_data(y, w), x> = <bwd_weight(x, y), w>. This needs no reference, so it
// covers every element of layers that are too large for one.
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"
#include "kernmill_catalog.h"

typedef struct layer {
    const char *layout, *problem;
} layer;

typedef struct inner_product {
    double value;
    double noise; // the root of the sum of its terms' squares
} inner_product;

// The same for a tensor and its gradient, whatever its place among a plan's tensors.
static double signed_noise(const point *at) {
    const char *name = at->tensor->name;
    point same = {.index = name[name[0] == 'd'] - 'w', .element = at->element};
    return 2 * (positive_noise(&same) - 1);
}

static inner_product product_for(const char *op, const layer *given) {
    char query[KM_MAX_NAME_BYTES];
    snprintf(query, sizeof query, "%s/%s/FP32", op, given->layout);
    km_plan *plan;
    require(km_plan_create(&kernmill_catalog, test_device(), on_target(query), given->problem, NULL,
                           &plan));
    const km_plan_info *info = km_plan_describe(plan);
    void *tensors[KM_MAX_TENSORS] = {0};
    for (int i = 0; i < info->tensor_count; i++)
        tensors[i] = make_tensor(info, i, signed_noise);
    float *result = run_plan(plan, tensors, false);
    const float *partner = tensors[output_index(info)];
    inner_product sum = {0};
    for (int64_t i = 0; i < info->tensors[output_index(info)].elements; i++) {
        double term = (double)result[i] * partner[i];
        sum.value += term;
        sum.noise += term * term;
    }
    free(result);
    for (int i = 0; i < info->tensor_count; i++)
        free(tensors[i]);
    km_plan_destroy(plan);
    return (inner_product){sum.value, sqrt(sum.noise)};
}

// Each side's error is random with a relative size of at most 1e-5, and this allows four times
// that.
static void directions_agree(void **state) {
    inner_product forward = product_for("conv_fwd", *state);
    assert_true(forward.noise > 1);
    for (int i = 0; i < 2; i++) {
        inner_product backward = product_for(i ? "conv_bwd_weight" : "conv_bwd_data", *state);
        if (!(fabs(backward.value - forward.value) <= 4e-5 * hypot(forward.noise, backward.noise)))
            fail_msg("forward gives %.9g, but backward %s gives %.9g", forward.value,
                     i ? "weight" : "data", backward.value);
    }
}

#define LAYER(name, layout, problem)                                                               \
    {                                                                                              \
        name, directions_agree, .initial_state = &(layer) {                                        \
            layout, problem                                                                        \
        }                                                                                          \
    }

int main(int argc, char **argv) {
    open_target(argc, argv);
    const struct CMUnitTest tests[] = {
        LAYER("dense", "NHWGC", "n=3 c=80 k=72 in=45x47 filter=3 pad=1"),
        LAYER("depthwise", "NGCHW", "n=4 g=60 c=1 k=1 in=83x79 filter=5 stride=2 pad=2x1:1x2"),
        LAYER("more_stem", "NHWGC", "n=4 c=3 k=40 in=201x199 filter=7 stride=2 pad=3"),
        LAYER("more_grouped", "NDHWGC", "n=2 g=12 c=4 k=8 in=9x30x31 filter=3 pad=1"),
        LAYER("more_dilated", "GNWC", "n=5 g=3 c=24 k=20 in=9001 filter=9 dilation=3 stride=2"),
        LAYER("more_planar", "NGCHW_GKYXC_NGKHW", "n=2 c=33 k=65 in=90x91 filter=2x3 stride=3x1"),
    };
    if (!is_fast())
        cmocka_set_skip_filter("more_*");
    return close_target(cmocka_run_group_tests(tests, NULL, NULL));
}
