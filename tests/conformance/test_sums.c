// The rules for sums: their width, their length, empty ones, and where a NaN or infinity may go.
#include "harness.h"

// The sum has more digits than FP32 holds.
CONSTANT_RULE(terms_4099, 4099)
CONSTANT_RULE(wrapped_sum, 70000.0 * 255 * 127 - 0x1p32)
CONSTANT_RULE(largest_code, 255)
CONSTANT_RULE(exact_biased_sum, 1000000001 + 72)
CONSTANT_RULE(bias_of_two, 2)
CONSTANT_RULE(about_a_third, 0x1.554p-2)
CONSTANT_RULE(nearly_largest, 0x1.8p127)
CONSTANT_RULE(tiny_values, 0x1p-100)
CONSTANT_RULE(tiny_norm, 0x1p-95)
CONSTANT_RULE(huge_values, 0x1p100)
CONSTANT_RULE(huge_norm, 0x1p105)
CONSTANT_RULE(huge_norm_5, 0x1p102)
CONSTANT_RULE(tiny_norm_2_5, 0x1p-96)

// Products of a plain size, though a sum of two of the larger factors would overflow.
static double huge_by_tiny(const point *at) {
    return ldexp(positive_noise(at), at->index == 0 ? 127 : -100);
}

static double tiny_by_huge(const point *at) {
    return ldexp(positive_noise(at), at->index == 0 ? -100 : 127);
}

// One input lies next to the subnormals, or deep among them.
static double least_normal_first(const point *at) {
    return ldexp(positive_noise(at), at->index == 0 ? -126 : 40);
}

static double subnormal_second(const point *at) {
    return ldexp(positive_noise(at), at->index == 0 ? 60 : -141);
}

// Sums of up to 600 such products are still finite.
static double large_factors(const point *at) {
    return ldexp(positive_noise(at), 59);
}

static double large_bias(const point *at) {
    return is_named(at, "bias") ? 1000000001 : 1;
}

// Groups 1 and 2 of the first image each have one bad element, at pixel (4, 5).
static double two_bad_groups(const point *at) {
    bool marked = at->index == 0 && along(at, 'N') == 0 && along(at, 'H') == 4 &&
                  along(at, 'W') == 5 && along(at, 'C') + along(at, 'K') == 0;
    return marked && along(at, 'G') == 1 ? NAN : marked && along(at, 'G') == 2 ? INFINITY : 1;
}

// A padded 3x3 filter over 9x11 pixels and `channels` channels.
static double spread_to_neighbours(const point *at, double channels) {
    int64_t h = along(at, 'H'), w = along(at, 'W'), g = along(at, 'G');
    if (along(at, 'N') == 0 && h >= 3 && h <= 5 && w >= 4 && w <= 6 && (g == 1 || g == 2))
        return g == 1 ? NAN : INFINITY;
    return channels * (3 - (h == 0) - (h == 8)) * (3 - (w == 0) - (w == 10));
}

static double spread_in_depthwise(const point *at) {
    return spread_to_neighbours(at, 1);
}

static double spread_in_fours(const point *at) {
    return spread_to_neighbours(at, 4);
}

static double spread_in_dense(const point *at) {
    return spread_to_neighbours(at, 64);
}

// The extremes of a byte, in the pattern that Winograd's transforms magnify most.
static double extreme_squares(const point *at) {
    if (at->index == 1)
        return along(at, 'K') % 2 ? 127 : -128;
    return along(at, 'N') == 0 || (along(at, 'H') / 2 + along(at, 'W') / 2) % 2 ? 255 : 0;
}

// Beside outputs that do not read it, and where a row of the filter ends in half a word.
static double bad_neighbours(const point *at) {
    if (at->index == 0 && along(at, 'W') == 5 && along(at, 'C') == 1)
        return INFINITY;
    return at->index == 0 && along(at, 'W') == 12 && along(at, 'C') == 0 ? NAN : 1;
}

// An infinity and a NaN in the second input, apart along every axis. They meet no padding, since
// what that gives is left open.
static double bad_second_input(const point *at) {
    int64_t last = at->tensor->elements - 1;
    return at->index != 1 ? 1 : at->element == 0 ? INFINITY : at->element == last ? NAN : 1;
}

static double one_bad_row(const point *at) {
    return at->index == 0 && along(at, 'M') == 3 && along(at, 'K') == 16 ? NAN : 1;
}

static double row_of_nan(const point *at) {
    return along(at, 'M') == 3 ? NAN : 1;
}

static double one_bad_column(const point *at) {
    return along(at, 'A') == 700 && along(at, 'B') == 2 ? NAN : 1;
}

static double column_of_nan(const point *at) {
    return along(at, 'B') == 2 ? NAN : 1;
}

static double one_infinite_column(const point *at) {
    return isnan(one_bad_column(at)) ? -INFINITY : 1;
}

static double column_of_infinity(const point *at) {
    return along(at, 'B') == 2 ? INFINITY : 1000;
}

static const example examples[] = {
    {"narrow_products_sum_in_fp32", "gemm/NN,NT/FP16,BF16,FP8*", "m=5 n=33 k=4099 out=FP32", ones,
     .output = terms_4099},
    {"narrow_gradients_sum_in_fp32", "conv_bwd_weight/NWGC,NGCW/FP16,BF16,FP8",
     "g=8 c=1 k=1 in=4101 filter=3 out=FP32", ones, .output = terms_4099},
    {"narrow_reductions_sum_in_fp32", "reduce/*/FP16,BF16,FP8*", "shape=4099x3 axes=0 out=FP32",
     ones, .output = terms_4099},
    {"eps_may_pass_fp32", "reduce/*/FP16,I8", "shape=5x64 axes=1 fn=norm_lp_sum eps=1e60 out=FP32",
     ones, .rounded = true},
    {"small_integers_are_exact", "conv_*/" BOTH_2D "/FP16,BF16,FP8,I8,U8",
     "n=2 g=2 c=8 k=16 in=7x10 filter=3x2 stride=1x2 pad=1 out=FP32", .input = small_integers},
    {"small_integer_products_are_exact", "gemm/*/*", "batch=2 m=35 n=37 k=41 out=FP32",
     .input = small_integers},
    // A stride of 0 is also what kernels see for a single channel.
    {"broadcast_channels_of_dy", "conv_bwd_*/NHWGC/FP32,U8",
     "c=16 k=16 in=6x7 filter=3 pad=1 dy.strides=0x112x16x0x0 out=I32", .input = small_integers},
    {"broadcast_channels_of_x", "conv_fwd,conv_bwd_weight/NHWGC/FP32,BF16,U8",
     "c=3 k=32 in=6x7 filter=3 x.strides=0x21x3x0x0 out=I32", .input = small_integers},
    {"tf32_meets_its_bound", "conv_*/NHWGC/FP32", "n=2 c=32 k=32 in=7x9 filter=3 math=tf32",
     positive_noise, .rounded = true},
    {"huge_inputs_meet_tiny_weights", "conv_*/" BOTH_2D "/FP32,BF16",
     "n=2 g=2 c=32 k=32 in=9x10 filter=3 pad=1", huge_by_tiny, .rounded = true},
    {"huge_weights_meet_tiny_inputs", "conv_*/" BOTH_2D "/FP32,BF16",
     "n=2 g=2 c=32 k=32 in=9x10 filter=3 pad=1", tiny_by_huge, .rounded = true},
    {"huge_inputs_in_small_groups", "conv_*/" BOTH_2D "/FP32,BF16",
     "n=2 g=16 c=2 k=2 in=9x10 filter=3 pad=1", huge_by_tiny, .rounded = true},
    {"huge_factors_meet_tiny_ones", "gemm/NN,NT/FP32,BF16", "m=70 n=72 k=64", huge_by_tiny,
     .rounded = true},
    {"least_inputs_keep_their_digits", "conv_*/" BOTH_2D "/FP32",
     "n=2 g=2 c=32 k=32 in=9x10 filter=3 pad=1", least_normal_first, .rounded = true},
    {"subnormal_factors_keep_their_digits", "gemm/*/FP32", "m=70 n=72 k=64", subnormal_second,
     .rounded = true},
    {"large_sums_stay_finite", "conv_*/" BOTH_2D "/FP32",
     "n=2 c=32 k=24 in=9x10 filter=3 stride=2 pad=1", large_factors, .rounded = true},
    {"large_products_stay_finite", "gemm/*/FP32", "batch=2 m=70 n=72 k=400", large_factors,
     .rounded = true},
    {"long_fp8_product", "gemm/NT/FP8", "m=65 n=72 k=8192 out=FP32", positive_noise,
     .rounded = true},
    {"long_integer_products_wrap", "gemm/NN,NT/U8", "m=3 n=5 k=70000 out=I32", largest_codes,
     .output = wrapped_sum},
    {"long_integer_gradients_wrap", "conv_bwd_weight/NWGC,NGCW/U8",
     "n=7 g=4 c=1 k=1 in=10001 filter=2 out=I32", largest_codes, .output = wrapped_sum},
    {"largest_transformed_sums_are_exact", "conv_fwd/" BOTH_2D "/U8",
     "n=2 c=1827 k=2 in=6x6 filter=3 out=I32", .input = extreme_squares},
    {"still_larger_sums_are_exact", "conv_fwd/NHWGC/U8", "n=2 c=1828 k=2 in=6x6 filter=3 out=I32",
     .input = extreme_squares},
    {"integer_bias_is_exact", "conv_fwd/" BOTH_2D "/I8,U8",
     "g=2 c=8 k=8 in=6x7 filter=3 post=bias,relu out=I32", large_bias, .output = exact_biased_sum},
    {"long_integer_reductions_use_64_bits", "reduce/*/U8", "shape=17000000 axes=0 fn=mean",
     largest_code, .output = largest_code},
    {"long_product", "gemm/NN,NT/FP32", "m=2 n=2 k=2000000", positive_noise, .rounded = true},
    {"long_gradient", "conv_bwd_weight/NWGC,NGCW/FP32", "n=4 g=2 c=1 k=1 in=500000 filter=2",
     positive_noise, .rounded = true},
    {"long_filter", "conv_fwd/NWGC,NGCW/FP32", "c=30000 k=3 in=18 filter=16", positive_noise,
     .rounded = true},
    {"long_reduction", "reduce/*/FP32", "shape=2x3000000 axes=1", positive_noise, .rounded = true},
    {"long_sum_of_1e8_terms", "reduce/*/FP16", "shape=100000000 axes=0 fn=mean out=FP32",
     about_a_third, about_a_third, .rounded = true},
    {"mean_outgrows_its_sum", "reduce/*/FP32,BF16", "shape=3000x3 axes=0 fn=mean", nearly_largest,
     nearly_largest, .rounded = true},
    {"norm_of_huge_values", "reduce/*/FP32,BF16", "shape=5x1024 axes=1 fn=norm_lp_max", huge_values,
     huge_norm, .rounded = true},
    {"norm_of_tiny_values", "reduce/*/FP32,BF16", "shape=1024x5 axes=0 fn=norm_lp_sum", tiny_values,
     tiny_norm, .rounded = true},
    {"whole_power_of_huge_values", "reduce/*/FP32", "shape=5x1024 axes=1 fn=norm_lp_max p=5",
     huge_values, huge_norm_5, .rounded = true},
    {"fractional_power_of_tiny_values", "reduce/*/FP32", "shape=1024x5 axes=0 fn=norm_lp_sum p=2.5",
     tiny_values, tiny_norm_2_5, .rounded = true},
    {"power_may_pass_fp32", "reduce/*/FP32", "shape=5x64 axes=1 fn=norm_lp_sum p=1e300", zeros,
     .output = zeros},
    {"no_channels_then_post", "conv_fwd/" BOTH_2D "/FP32,I8",
     "g=2 c=0 k=5 in=4x4 filter=3 post=bias", bias_of_two, .output = bias_of_two},
    {"no_filters_then_post", "conv_bwd_data/" BOTH_2D "/FP32,I8",
     "g=2 c=5 k=0 in=4x4 filter=3 stride=2 post=bias", bias_of_two, .output = bias_of_two},
    {"no_batch_gives_zero", "conv_bwd_weight/" BOTH_2D "/FP32", "n=0 g=2 c=3 k=5 in=4x4 filter=3",
     ones, .output = zeros},
    {"no_terms_then_c", "gemm/*/FP32", "m=7 n=9 k=0 beta=1", bias_of_two, .output = bias_of_two},
    {"empty_sum_is_zero", "reduce/*/FP32,I8", "shape=3x0 axes=1", ones, .output = zeros},
    {"empty_sum_then_post", "reduce/*/FP32", "shape=0x3 axes=0 post=linear:3:2", ones,
     .output = bias_of_two},
    {"empty_product_is_one", "reduce/*/FP32", "shape=0x3 axes=0 fn=mul", zeros, .output = ones},
    {"nan_stays_in_its_channel", "conv_fwd,conv_bwd_data/" BOTH_2D "/FP32,FP16",
     "n=2 g=16 c=1 k=1 in=9x11 filter=3 pad=1 post=relu", two_bad_groups,
     .output = spread_in_depthwise},
    {"nan_stays_in_its_group", "conv_fwd,conv_bwd_data/" BOTH_2D "/FP32,FP16",
     "n=2 g=8 c=4 k=4 in=9x11 filter=3 pad=1 post=relu", two_bad_groups, .output = spread_in_fours},
    {"nan_stays_in_its_window", "conv_fwd,conv_bwd_data/" BOTH_2D "/FP32,FP16",
     "n=2 g=3 c=64 k=64 in=9x11 filter=3 pad=1", two_bad_groups, spread_in_dense, .rounded = true},
    {"nan_stays_in_its_row_of_taps", "conv_fwd/NWGC/BF16", "c=3 k=32 in=20 filter=3",
     .input = bad_neighbours},
    {"nan_stays_in_its_gradient", "conv_bwd_weight/" BOTH_2D "/FP32,FP16",
     "n=2 g=8 c=4 k=4 in=9x11 filter=3 stride=2 pad=1", .input = two_bad_groups},
    {"nan_weights_reach_their_channel", "conv_fwd,conv_bwd_weight/GNHWC," BOTH_2D "/FP32,BF16",
     "n=2 g=19 c=1 k=1 in=9x11 filter=3", .input = bad_second_input},
    {"nan_weights_reach_their_group", "conv_fwd,conv_bwd_weight/GNHWC," BOTH_2D "/FP32,BF16,FP8",
     "n=2 g=8 c=4 k=4 in=9x11 filter=3 out=FP32", .input = bad_second_input},
    {"nan_weights_reach_their_filter", "conv_fwd,conv_bwd_weight/" BOTH_2D "/FP32,BF16",
     "n=2 c=33 k=35 in=9x11 filter=3 out=FP32", .input = bad_second_input},
    {"nan_weights_reach_their_phase", "conv_*/GNHWC," BOTH_2D "/FP32,BF16",
     "n=2 g=9 c=2 k=3 in=9x12 filter=2 stride=3", .input = bad_second_input},
    {"nan_factors_reach_their_column", "gemm/*/FP32,BF16,FP8", "batch=2 m=9 n=21 k=17 out=FP32",
     .input = bad_second_input},
    {"nan_passes_max_and_min", "gemm/*/FP32,BF16", "m=9 n=20 k=17 post=max,min@scalar,clamp:0:1",
     one_bad_row, .output = row_of_nan},
    {"nan_stays_in_its_column", "reduce/*/FP32,FP16", "shape=1000x5 axes=0 fn=min", one_bad_column,
     .output = column_of_nan},
    {"infinity_stays_in_its_norm", "reduce/*/FP32,BF16",
     "shape=1000x5 axes=0 fn=norm_lp_sum p=1 out=FP32", one_infinite_column, column_of_infinity,
     .rounded = true},
};

int main(int argc, char **argv) {
    return run_examples(argc, argv, examples, COUNT_OF(examples));
}
