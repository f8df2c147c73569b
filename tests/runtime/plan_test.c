#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "plan.h"
#include "support.h"

#define QUERY "scale/NWC/FP32"

static void assert_choice(const km_plan_options *options, const char *variant, const char *knobs) {
    km_plan *plan = plan_of(cpu, QUERY, "c=8 in=100", options);
    const km_plan_info *info = km_plan_describe(plan);
    assert_string_equal(strrchr(info->name, '/') + 1, variant);
    assert_string_equal(info->knobs, knobs);
    assert_true(!options->cap_workspace || info->workspace_bytes <= options->max_workspace_bytes);
    assert_true(runs_right(cpu, plan, 0));
    km_plan_destroy(plan);
}

TEST(the_cheapest_offer_within_the_options_wins) {
    assert_choice(&(km_plan_options){0}, "packed", "kib:64,sign:-1");
    assert_choice(&(km_plan_options){.knobs = "kib:1,sign:-1"}, "packed", "kib:1,sign:-1");
    km_plan_options capped = {.cap_workspace = true, .max_workspace_bytes = 20000};
    assert_choice(&capped, "packed", "kib:8,sign:-1");
    capped.max_workspace_bytes = 1000;
    assert_choice(&capped, "plain", "");
    capped.max_workspace_bytes = 0;
    assert_fails(try_plan(QUERY, "c=8 in=9", &capped), KM_UNSUPPORTED, "over the cap of 0");
    assert_fails(try_plan(QUERY "/c/packed", "c=3 in=9", NULL), KM_UNSUPPORTED,
                 "(packed: it needs aligned rows");
    assert_fails(try_plan(QUERY, "c=8 in=9", &(km_plan_options){.knobs = "kib:2,sign:-1"}),
                 KM_UNSUPPORTED, "does not offer the knobs");
}

TEST(candidates_come_cheapest_first_and_refusals_last) {
    km_candidate *list;
    size_t count;
    assert_ok(km_plan_candidates(&toy, cpu, QUERY, "c=8 in=9", NULL, 2, &list, &count));
    assert_int_equal(count, 3);
    assert_string_equal(list[1].knobs, "kib:8,sign:-1");
    assert_string_equal(list[2].name, "scale/NWC_C_NWC/FP32/c/plain");
    km_free(list);
    assert_ok(km_plan_candidates(&toy, cpu, QUERY, "c=3 in=9", NULL, 2, &list, &count));
    assert_int_equal(count, 2);
    assert_string_equal(list[0].refusal, "");
    assert_string_equal(list[1].refusal, "it needs aligned rows of four channels");
    km_free(list);
}

TEST(unaligned_tensors_take_other_steps) {
    km_plan *plan = plan_of(cpu, QUERY "/c/packed", "c=8 in=50 gain=3", NULL);
    assert_true(runs_right(cpu, plan, 4));
    assert_false(runs_right(cpu, plan, 2));
    assert_non_null(strstr(km_last_error(), "multiple of its 4-byte elements"));
    km_plan_destroy(plan);
    plan = plan_of(cpu, QUERY "/c/packed", "c=8 in=50", &(km_plan_options){.aligned_only = true});
    assert_true(runs_right(cpu, plan, 16));
    assert_false(runs_right(cpu, plan, 4));
    assert_non_null(strstr(km_last_error(), "aligned to 16 bytes"));
    km_plan_destroy(plan);
}

TEST(packed_constants_serve_until_packing_stops) {
    km_plan *plan =
        plan_of(cpu, QUERY, "c=4 in=1 gain=2", &(km_plan_options){.knobs = "kib:1,sign:-1"});
    _Alignas(16) float x[] = {1, 1, 1, 1}, w[] = {1, 2, 3, 4}, y[4];
    char packed[1024], workspace[4096];
    assert_in_range(km_plan_describe(plan)->packed_bytes, 16, sizeof packed - 1);
    const km_buffer tensors[] = {{x, 0}, {w, 0}, {y, 0}};
    assert_ok(km_plan_pack(plan, tensors, (km_buffer){packed, 1}, NULL));
    w[3] = 50;
    assert_ok(km_plan_run(plan, tensors, (km_buffer){workspace, 0}, NULL));
    assert_true(y[3] == 8);
    assert_ok(km_plan_pack(plan, NULL, (km_buffer){0}, NULL));
    assert_ok(km_plan_run(plan, tensors, (km_buffer){workspace, 0}, NULL));
    assert_true(y[3] == 100);
    km_plan_destroy(plan);
}

TEST(an_empty_output_runs_nothing) {
    km_plan *plan = plan_of(cpu, QUERY, "n=0 c=4 in=5", NULL);
    float w[4];
    assert_int_equal(km_plan_describe(plan)->step_count, 0);
    assert_ok(km_plan_run(plan, (km_buffer[]){{0}, {w, 0}, {0}}, (km_buffer){0}, NULL));
    km_plan_destroy(plan);
}

static km_status run_at(const km_plan *plan, size_t x, size_t y, size_t p0, size_t workspace) {
    static float memory[4096], w[4];
    const km_buffer tensors[] = {{memory, 4 * x}, {w, 0}, {memory, 4 * y}, {memory, 4 * p0}};
    return km_plan_run(plan, tensors, (km_buffer){memory, 4 * workspace}, NULL);
}

TEST(only_shared_elements_are_refused) {
    km_plan *plan =
        plan_of(cpu, QUERY "/c/plain",
                "c=3 in=4 post=add x.strides=0x9x1 y.strides=0x9x1 p0.strides=0x9x1", NULL);
    assert_ok(run_at(plan, 0, 3, 6, 100));
    assert_ok(run_at(plan, 0, 3, 3, 100));
    assert_fails(run_at(plan, 0, 2, 6, 100), KM_INVALID, "output y overlaps x");
    assert_fails(run_at(plan, 3, 3, 6, 100), KM_INVALID, "output y overlaps x");
    assert_fails(run_at(plan, 0, 3, 12, 100), KM_INVALID, "overlaps p0 without being");
    assert_fails(run_at(plan, 0, 3, 6, 20), KM_INVALID, "overlaps tensor x");
    assert_fails(km_plan_run(plan, (km_buffer[4]){0}, (km_buffer){0}, NULL), KM_INVALID, "NULL");
    km_plan_destroy(plan);
}

static km_tensor random_tensor(char marks[], int64_t start) {
    km_tensor tensor = {.type = (km_type)random_below(KM_TYPE_COUNT), .rank = 3};
    size_t size = km_type_size(tensor.type);
    for (int i = 0; i < 3; i++) {
        tensor.shape[i] = 1 + random_below(4);
        tensor.strides[i] = random_below(30);
    }
    for (int64_t i = 0; i < 64; i++) {
        int64_t offset = 0;
        for (int axis = 0; axis < 3; axis++)
            offset += km_min(i >> 2 * axis & 3, tensor.shape[axis] - 1) * tensor.strides[axis];
        memset(marks + start + offset * (int64_t)size, 1, size);
        tensor.bytes = (size_t)(offset + 1) * size;
    }
    return tensor;
}

TEST(overlap_agrees_with_marking_every_byte) {
    int overlaps = 0;
    for (int trial = 0; trial < 5000; trial++) {
        char marks[2][1200] = {0};
        int64_t a_start = random_below(100), b_start = random_below(100);
        km_tensor a = random_tensor(marks[0], a_start), b = random_tensor(marks[1], b_start);
        bool shared = false;
        for (size_t i = 0; i < sizeof marks[0]; i++)
            shared |= marks[0][i] && marks[1][i];
        assert_int_equal(km_tensors_overlap(&a, a_start, &b, b_start), shared);
        overlaps += shared;
    }
    assert_in_range(overlaps, 1000, 4000);
}

static void backwards(void *user, int count, void (*task)(void *, int), void *argument) {
    *(int *)user = count;
    while (count > 0)
        task(argument, --count);
}

TEST(the_callers_parallel_for_replaces_openmp) {
    int tasks = 0;
    km_device *device;
    km_device_options options = {
        .threads = 70, .parallel_for = backwards, .parallel_for_user = &tasks};
    assert_ok(km_device_open(KM_C, KM_DEFAULT_DEVICE, &options, &device));
    km_plan *tiny = plan_of(device, QUERY, "c=1 in=3", NULL);
    km_plan *large = plan_of(device, QUERY, "c=3 in=1001", NULL);
    km_device_close(device);
    assert_true(runs_right(cpu, tiny, 0));
    assert_int_equal(tasks, 0);
    assert_true(runs_right(cpu, large, 0));
    assert_int_equal(tasks, 70);
    km_plan_destroy(tiny);
    km_plan_destroy(large);
}

static atomic_int failures;

static void create_and_share(void *shared, int index) {
    for (int i = 0; i < 5; i++) {
        km_plan *own = NULL;
        km_plan_create(&toy, cpu, QUERY, index % 2 ? "c=4 in=70" : "c=5 in=90", NULL, &own);
        failures += !own || !runs_right(cpu, own, 0) || !runs_right(cpu, shared, 0);
        km_plan_destroy(own);
    }
}

TEST(threads_create_and_share_plans) {
    km_plan *plan = plan_of(cpu, QUERY, "c=8 in=300", NULL);
    km_run_concurrently(6, create_and_share, plan);
    assert_int_equal(failures, 0);
    km_plan_destroy(plan);
}

TEST(a_forked_child_runs_plans) {
    km_plan *plan = plan_of(cpu, QUERY, "c=8 in=300", NULL);
    assert_true(runs_right(cpu, plan, 0));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!runs_right(cpu, plan, 0));
    }
    int result = -1;
    waitpid(child, &result, 0);
    assert_int_equal(result, 0);
    assert_true(runs_right(cpu, plan, 0));
    km_plan_destroy(plan);
}

int main(void) {
    return RUN_TESTS(set_up, tear_down);
}
