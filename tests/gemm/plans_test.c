// What GEMM plans cost besides their runs: compilations, images and workspace.
#include "../runtime/support.h"
#include "kernmill_catalog.h"
#include "plan.h"

enum { SIZES = 100 };

typedef struct kernel_set {
    km_text sources[4 * SIZES];
    int count;
} kernel_set;

static km_plan *plan_or_skip(km_device *device, const char *query, const char *problem) {
    km_plan *plan = NULL;
    km_target target;
    if (km_query_target(&kernmill_catalog, query, &target) != KM_OK) {
        km_device_close(device);
        skip();
    }
    assert_ok(km_plan_create(&kernmill_catalog, device, query, problem, NULL, &plan));
    return plan;
}

static void add_kernels(kernel_set *set, km_plan *plan) {
    km_step *steps[KM_MAX_CONCURRENT];
    assert_ok(km_plan_add_source(plan));
    for (int i = 0, count = km_plan_steps(plan, steps); i < count; i++) {
        km_text *added = &set->sources[set->count], *same = set->sources;
        km_step_source(steps[i], steps[i]->name, added);
        while (strcmp(km_text_string(same), km_text_string(added)) != 0)
            same++;
        if (same == added)
            set->count++;
        else
            km_text_free(added);
    }
}

static int64_t any_size(void) {
    return 5 + random_below(4092);
}

static int64_t aligned_size(void) {
    return 64 * (1 + random_below(64));
}

// From 1 to 8191, with as many small as large, and every third one aligned.
static int64_t spread_size(void) {
    int64_t least = INT64_C(1) << random_below(13), size = least + random_below(least);
    return random_below(3) == 0 ? km_round_up(size, 16) : size;
}

// Counts every step, those that run only for pointers that are not aligned too.
static int count_kernels(const char *query, const char *arch, int64_t (*size)(void)) {
    km_device *device;
    assert_ok(km_device_open_offline(strstr(query, "hip") ? KM_HIP : KM_OPENCL, arch,
                                     &(km_device_options){.no_cache = true}, &device));
    kernel_set set = {0};
    for (int i = 0; i < SIZES; i++) {
        char problem[64];
        long long m = size(), n = size(), k = size();
        snprintf(problem, sizeof problem, "m=%lld n=%lld k=%lld", m, n, k);
        km_plan *plan = plan_or_skip(device, query, problem);
        add_kernels(&set, plan);
        km_plan_destroy(plan);
    }
    for (int i = 0; i < set.count; i++)
        km_text_free(&set.sources[i]);
    km_device_close(device);
    return set.count;
}

TEST(a_hundred_sizes_cost_a_handful_of_compilations) {
    static const char *const cases[][2] = {
        {"gemm/NN/FP16/hip", "sm_90"},   {"gemm/NT/FP8/hip", "sm_90"},
        {"gemm/TN/I8/hip", "sm_90"},     {"gemm/TT/FP32/hip", "sm_90"},
        {"gemm/NT/BF16/hip", "sm_80"},   {"gemm/NN/FP16/hip", "gfx942"},
        {"gemm/NN/FP32/opencl", "sm_90"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        int any = count_kernels(cases[i][0], cases[i][1], any_size);
        int aligned = count_kernels(cases[i][0], cases[i][1], aligned_size);
        int spread = count_kernels(cases[i][0], cases[i][1], spread_size);
        print_message("%s on %s: %d, %d and %d\n", cases[i][0], cases[i][1], any, aligned, spread);
        assert_in_range(any, 3, 6);
        assert_in_range(aligned, 3, 6);
        assert_in_range(spread, 5, 11);
    }
}

static int count_images(const km_plan *plan) {
    int count = 0;
    for (int i = 0; i < plan->steps.count; i++)
        for (const km_argument *at = plan->steps.list[i].arguments; at; at = at->next)
            count += at->image != NULL;
    return count;
}

TEST(only_packing_makes_an_image) {
    km_device *device;
    if (km_device_open(KM_OPENCL, KM_DEFAULT_DEVICE, NULL, &device) != KM_OK)
        skip();
    km_plan *plan = plan_or_skip(device, "gemm/NN/FP32/opencl/reshaped_texture", "m=1 n=1 k=1");
    assert_ok(km_plan_prepare(plan));
    enum { A, B, D, WORKSPACE, PACKED, BUFFERS };
    km_buffer buffers[BUFFERS];
    for (int i = 0; i < BUFFERS; i++)
        assert_ok(km_buffer_allocate(device, km_plan_describe(plan)->workspace_bytes, &buffers[i]));
    for (int packs = 0; packs < 2; packs++) {
        for (int i = 0; i < BUFFERS; i++)
            assert_ok(
                km_buffer_write(device, buffers[i], &(float){3.0F + (float)i}, sizeof(float)));
        if (packs)
            assert_ok(km_plan_pack(plan, buffers, buffers[PACKED], NULL));
        assert_ok(km_plan_run(plan, buffers, buffers[WORKSPACE], NULL));
        assert_int_equal(count_images(plan), packs);
        float product = 0;
        assert_ok(km_buffer_read(device, &product, buffers[D], sizeof product));
        assert_true(product == 12);
    }
    km_plan_destroy(plan);
    for (int i = 0; i < BUFFERS; i++)
        km_buffer_free(device, buffers[i]);
    km_device_close(device);
}

TEST(plans_keep_within_a_cap_on_workspace) {
    km_device *device;
    assert_ok(km_device_open_offline(KM_OPENCL, "sm_90", NULL, &device));
    const char *problem = "m=250 n=250 k=4001", *reshaped = "gemm/NN/FP16/opencl/reshaped";
    km_plan *plan = plan_or_skip(device, reshaped, problem);
    km_plan_destroy(plan);
    km_plan_options options = {.cap_workspace = true, .max_workspace_bytes = 1 << 20};
    assert_int_equal(km_plan_create(&kernmill_catalog, device, reshaped, problem, &options, &plan),
                     KM_UNSUPPORTED);
    assert_non_null(strstr(km_last_error(), "over the cap"));
    assert_ok(
        km_plan_create(&kernmill_catalog, device, "gemm/NN/FP16/opencl", problem, &options, &plan));
    assert_in_range(km_plan_describe(plan)->workspace_bytes, 0, options.max_workspace_bytes);
    km_plan_destroy(plan);
    km_device_close(device);
}

// Views are given for matrices, though a plan with `plane` describes them with one more axis.
TEST(a_problem_with_planes_and_views_reads_back) {
    km_device *device;
    assert_ok(km_device_open_offline(KM_OPENCL, NULL, NULL, &device));
    const char *problems[] = {"m=8 n=4 k=2 plane=4:1 d.strides=8x1",
                              "batch=1 m=8 n=4 k=2 alpha=1 beta=0 plane=4:1 d.strides=72x8x1"};
    for (size_t i = 0; i < COUNT(problems); i++) {
        km_plan *plan = plan_or_skip(device, "gemm/NN/FP32/opencl", problems[i]);
        assert_string_equal(km_plan_describe(plan)->problem, problems[1]);
        km_plan_destroy(plan);
    }
    km_device_close(device);
}

int main(void) {
    return RUN_TESTS(NULL, NULL);
}
