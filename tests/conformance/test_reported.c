// Inputs that gave wrong results or crashes in other libraries. Those past 2^31 elements are in
// huge.txt, and the shared cache's is in test_cli.py.
#include "harness.h"

#define ALL_2D "GNHWC,NHWGC,NGCHW_*"

CONSTANT_RULE(unsaturated_pair, 64770)
CONSTANT_RULE(scaled_depth, 0.088 * 128)
CONSTANT_RULE(not_a_number, NAN)

static double first_pixel_sums(const point *at) {
    return along(at, 'H') == 0 && along(at, 'W') == 0 ? 64 : 0;
}

static double pixel_numbers(const point *at) {
    return at->index == 0 ? (double)(8 * along(at, 'H') + along(at, 'W')) : 1;
}

static double central_pixels(const point *at) {
    return 6 * (double)(8 * (along(at, 'H') + 2) + along(at, 'W') + 2);
}

static double even_pixels(const point *at) {
    return 5 * (double)(16 * along(at, 'H') + 2 * along(at, 'W'));
}

static double strided_tap_counts(const point *at) {
    return (along(at, 'Y') ? 3 : 2) * (along(at, 'X') ? 3 : 2);
}

static double last_channel_only(const point *at) {
    return at->index != 0 || (along(at, 'G') == 1 && along(at, 'C') == 1);
}

static double group_number(const point *at) {
    return (double)along(at, 'G');
}

// How many of three taps, `gap` apart, lie inside an axis.
static double taps_inside(const point *at, char axis, int64_t size, int64_t gap) {
    return 3 - (along(at, axis) < gap) - (along(at, axis) >= size - gap);
}

static double box_counts(const point *at) {
    return taps_inside(at, 'H', 150, 1) * taps_inside(at, 'W', 150, 1);
}

static double numbered_groups_and_filters(const point *at) {
    return 1 + (double)(at->index == 0 ? along(at, 'G') : 2 * along(at, 'G') + along(at, 'K'));
}

static double multiplied_channels(const point *at) {
    double taps = taps_inside(at, 'H', 7, 1) * taps_inside(at, 'W', 9, 1);
    return taps * (double)((1 + along(at, 'G')) * (1 + 2 * along(at, 'G') + along(at, 'K')));
}

static double ninths(const point *at) {
    return is_named(at, "w") ? 1.0 / 9 : 1;
}

static double dilated_means(const point *at) {
    return 1 + taps_inside(at, 'H', 5, 2) * taps_inside(at, 'W', 5, 2) / 9;
}

static double at_zero_point(const point *at) {
    return at->index == 0 ? 128 : 1;
}

// The large terms lie in different pieces of any split, so the order of adding them shows.
static double cancelling_terms(const point *at) {
    int64_t k = along(at, 'K');
    return at->index == 1 ? 1 : k == 5 ? 1e30 : k == 4100 ? -1e30 : k == 8190;
}

static double nan_but_last(const point *at) {
    return at->element == at->tensor->elements - 1 ? 42 : NAN;
}

static double spread_about_one(const point *at) {
    return 1 + small_integers(at) / 2;
}

static double first_is_huge(const point *at) {
    return at->element == 0 ? 1e20 : 1;
}

static const example examples[] = {
    {"stride_skips_pixels", "conv_bwd_data/" BOTH_2D "/FP16",
     "n=256 c=128 k=64 in=2x2 filter=1 stride=2", ones, .output = first_pixel_sums},
    {"padding_wider_than_filter", "conv_bwd_data/" ALL_2D "/FP32",
     "n=2 c=4 k=6 in=4x4 filter=1 pad=2", pixel_numbers, .output = central_pixels},
    {"padding_wider_than_filter_elsewhere", "conv_fwd,conv_bwd_weight/" ALL_2D "/FP32",
     "n=2 c=4 k=6 in=4x4 filter=1 pad=2", .input = small_integers},
    {"unequal_padding", "conv_*/" BOTH_2D "/I8",
     "c=1 k=1 in=32x64 filter=2x4 stride=2x1 pad=0x1:0x2 out=I32", .input = small_integers},
    {"depthwise_gradient_of_24_groups", "conv_bwd_weight/" ALL_2D "/FP32",
     "g=24 c=1 k=1 in=6x6 filter=3 stride=2 pad=1", ones, .output = strided_tap_counts},
    {"groups_narrower_than_a_vector", "conv_fwd/" ALL_2D "/FP32", "g=2 c=2 k=8 in=1x1 filter=1",
     last_channel_only, .output = group_number},
    {"depthwise_corners", "conv_fwd/" BOTH_2D "/FP32", "g=32 c=1 k=1 in=150x150 filter=3 pad=1",
     ones, .output = box_counts},
    {"channel_multiplier", "conv_fwd/" ALL_2D "/FP32", "g=5 c=1 k=2 in=7x9 filter=3 pad=1",
     numbered_groups_and_filters, .output = multiplied_channels},
    {"negative_right_padding", "conv_fwd/" ALL_2D "/FP32",
     "c=5 k=7 in=8x8 filter=1 stride=2 pad=0x0:-1x-1", pixel_numbers, .output = even_pixels},
    {"dilated_depthwise", "conv_fwd/" ALL_2D "/FP32",
     "g=4 c=1 k=1 in=5x5 filter=3 dilation=2 pad=2 post=bias", ninths, dilated_means,
     .rounded = true},
    {"padding_is_real_zero", "conv_*/" BOTH_2D "/U8",
     "c=4 k=4 in=5x5 filter=3 pad=1 zero=128 out=I32", at_zero_point, .output = zeros},
    {"pairs_do_not_saturate", "gemm/*/U8", "m=1 n=1 k=2 out=I32", largest_codes,
     .output = unsaturated_pair},
    {"pairs_do_not_saturate_in_tiles", "gemm/*/U8", "m=37 n=70 k=2 out=I32", largest_codes,
     .output = unsaturated_pair},
    {"pairs_do_not_saturate_in_filters", "conv_fwd/" BOTH_2D "/U8",
     "g=8 c=2 k=16 in=5x9 filter=1 out=I32", largest_codes, .output = unsaturated_pair},
    {"empty_inner_dimension", "gemm/*/FP32", "batch=3 m=2 n=3 k=0", ones, .output = zeros},
    // There is no c to read at beta=0, and the output starts as NaN.
    {"beta_zero_reads_nothing", "gemm/*/BF16", "m=64 n=3520 k=128 alpha=0.088 beta=0", ones,
     scaled_depth, .rounded = true},
    {"split_sums_keep_their_order", "gemm/*/FP32", "m=4 n=4 k=8192", cancelling_terms,
     .rounded = true, .repeats = 20},
    {"operands_aligned_to_two_bytes", "gemm/TN/BF16", "m=512 n=4 k=512 post=bias", positive_noise,
     .rounded = true, .misaligned = true},
    {"maximum_of_three_keeps_nan", "reduce/*/FP32", "shape=3 axes=0 fn=max", nan_but_last,
     .output = not_a_number},
    {"maximum_of_four_keeps_nan", "reduce/*/FP32", "shape=4 axes=0 fn=max", nan_but_last,
     .output = not_a_number},
    {"minimum_of_five_keeps_nan", "reduce/*/FP32", "shape=5 axes=0 fn=min", nan_but_last,
     .output = not_a_number},
    {"long_mean_past_2_to_the_24", "reduce/*/FP32", "shape=20000000x2 axes=0 fn=mean", ones, ones,
     .rounded = true},
    {"half_mean_stays_finite", "reduce/*/FP16", "shape=100000 axes=0 fn=mean", spread_about_one,
     .rounded = true},
    {"norm_does_not_overflow", "reduce/*/FP32", "shape=3 axes=0 fn=norm_lp_sum", first_is_huge,
     first_is_huge, .rounded = true},
};

int main(int argc, char **argv) {
    return run_examples(argc, argv, examples, COUNT_OF(examples));
}
