// Fails each allocation in turn. The linker sends the library's calls to the __wrap_ functions.
#include <stdatomic.h>

#include "support.h"

static atomic_long calls, live;
static long failing_call = -1;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_realloc(void *memory, size_t bytes);
void __real_free(void *memory);

void *__wrap_realloc(void *memory, size_t bytes) {
    if (calls++ == failing_call)
        return NULL;
    live += !memory;
    return __real_realloc(memory, bytes);
}

void *__wrap_malloc(size_t bytes) {
    return __wrap_realloc(NULL, bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    void *memory = __wrap_malloc(count * bytes);
    return memory ? memset(memory, 0, count * bytes) : NULL;
}

void __wrap_free(void *memory) {
    live -= memory != NULL;
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier)

static void fail_each_allocation(km_status (*scenario)(void)) {
    long before = live, failures = 0;
    for (failing_call = 0;; failing_call++) {
        calls = 0;
        km_status status = scenario();
        assert_int_equal(live, before);
        if (calls <= failing_call) {
            assert_ok(status);
            break;
        }
        if (status != KM_OK)
            assert_fails(status, KM_NO_MEMORY, "out of memory");
        failures += status != KM_OK;
    }
    failing_call = -1;
    assert_true(failures > 3);
}

#define THEN(call) status = status == KM_OK ? (call) : status

static km_status plan_and_tune(void) {
    const char *query = "scale/NWC/FP32", *problem = "c=8 in=9 post=bias w.strides=1";
    km_device *device = NULL;
    km_plan *plan = NULL, *tuned = NULL;
    km_tuning *tuning = NULL, *again = NULL;
    km_candidate *candidates = NULL;
    km_problem_line *lines = NULL;
    size_t count;
    km_status status = km_device_open(KM_C, 0, NULL, &device);
    THEN(km_plan_create(&toy, device, query, problem, NULL, &plan));
    THEN(km_plan_candidates(&toy, device, query, problem, NULL, 3, &candidates, &count));
    THEN(km_tuning_create(&tuning));
    THEN(km_tuning_record(tuning, plan, 1));
    THEN(km_tuning_write(tuning, "table"));
    THEN(km_tuning_read("table", &again));
    THEN(km_plan_create(&toy, device, query, problem, &(km_plan_options){.tuning = again}, &tuned));
    THEN(km_problem_file_read("problems", &lines, &count));
    km_free(lines);
    km_free(candidates);
    km_tuning_destroy(again);
    km_tuning_destroy(tuning);
    km_plan_destroy(tuned);
    km_plan_destroy(plan);
    km_device_close(device);
    return status;
}

static km_status plan_on_a_gpu(km_device *device, km_status status, bool prepare) {
    km_plan *plan = NULL;
    char *source = NULL;
    THEN(km_plan_create(&toy, device, "scale/NHWC/FP32", prepare ? "c=2 in=2x2" : "c=12 in=2x2",
                        NULL, &plan));
    THEN(prepare ? km_plan_prepare(plan) : km_plan_source(plan, &source));
    km_free(source);
    km_plan_destroy(plan);
    km_device_close(device);
    return status;
}

static km_status print_pinned_source(void) {
    km_device *device;
    km_status status = km_device_open_offline(KM_OPENCL, NULL, NULL, &device);
    return plan_on_a_gpu(device, status, false);
}

static km_status prepare_kernels(void) {
    km_device *device;
    km_status status = km_device_open_offline(
        KM_HIP, "sm_80", &(km_device_options){.cache_folder = "cache"}, &device);
    return plan_on_a_gpu(device, status, true);
}

static km_status fail_to_compile(void) {
    km_device *device;
    km_plan *plan = NULL;
    km_status status =
        km_device_open_offline(KM_HIP, "sm_80", &(km_device_options){.no_cache = true}, &device);
    THEN(km_plan_create(&toy, device, "scale/NHWC/FP32/hip/broken", "c=2 in=2x2", NULL, &plan));
    THEN(km_plan_prepare(plan));
    km_plan_destroy(plan);
    km_device_close(device);
    return status == KM_COMPILE_FAILED ? KM_OK : status == KM_OK ? KM_INVALID : status;
}

static km_status prepare_on_opencl(void) {
    km_device *device;
    km_status status = km_device_open(KM_OPENCL, KM_DEFAULT_DEVICE,
                                      &(km_device_options){.cache_folder = "cache"}, &device);
    return plan_on_a_gpu(device, status, true);
}

TEST(planning_and_tuning) {
    write_file("problems", "c=1 in=2");
    fail_each_allocation(plan_and_tune);
    fail_each_allocation(print_pinned_source);
}

TEST(compiling) {
    if (prepare_kernels() == KM_NO_DEVICE)
        skip();
    fail_each_allocation(prepare_kernels);
    fail_each_allocation(fail_to_compile);
}

TEST(compiling_on_opencl) {
    if (prepare_on_opencl() == KM_NO_DEVICE)
        skip();
    fail_each_allocation(prepare_on_opencl);
}

TEST(a_run_allocates_nothing) {
    static _Alignas(16) float x[800], w[8], y[800], workspace[20000];
    km_plan *plan = plan_of(cpu, "scale/NWC/FP32", "c=8 in=100", NULL);
    calls = 0;
    assert_ok(
        km_plan_run(plan, (km_buffer[]){{x, 0}, {w, 0}, {y, 0}}, (km_buffer){workspace, 0}, NULL));
    assert_int_equal(calls, 0);
    km_plan_destroy(plan);
}

int main(void) {
    return RUN_TESTS(set_up, tear_down);
}
