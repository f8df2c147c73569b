// Compiling, caching and launching, on whichever devices and compilers this machine has.
#include "driver.h"
#include "plan.h"
#include "support.h"

#define QUERY "scale/NHWC/FP32"

static km_device *open_or_skip(km_target target, const char *cache) {
    km_device *device;
    km_device_options options = {.cache_folder = cache, .no_cache = !cache};
    km_status status = km_device_open(target, KM_DEFAULT_DEVICE, &options, &device);
    if (status == KM_NO_DEVICE)
        skip();
    assert_ok(status);
    return device;
}

static km_device *open_offline(const char *arch) {
    km_device *device;
    assert_ok(
        km_device_open_offline(KM_HIP, arch, &(km_device_options){.no_cache = true}, &device));
    return device;
}

static char *source_of(km_device *device, const char *problem, km_specialize specialize) {
    km_plan *plan = plan_of(device, QUERY, problem, &(km_plan_options){.specialize = specialize});
    char *source;
    assert_ok(km_plan_source(plan, &source));
    km_plan_destroy(plan);
    return source;
}

static void assert_joined_source_compiles(km_device *device) {
    char *source = source_of(device, "c=3 in=2x2", KM_SPECIALIZE_DEFAULT);
    km_module module = {0};
    km_text binary = {0};
    km_status status = device->backend->name_compiler(device, &binary);
    km_text_free(&binary);
    if (status == KM_OK)
        status = device->backend->compile(device, source, "pass_2", &module, &binary);
    if (module.entry)
        device->backend->unload(device, &module);
    km_text_free(&binary);
    km_free(source);
    km_device_close(device);
    if (status == KM_NO_DEVICE)
        skip();
    assert_ok(status);
}

static atomic_int failures;

static void prepare_and_run(void *device, int index) {
    km_plan *plan = NULL;
    km_plan_create(&toy, device, QUERY, index % 2 ? "c=3 in=4x5 gain=2" : "c=3 in=4x5", NULL,
                   &plan);
    if (km_plan_prepare(plan) != KM_OK || !runs_right(device, plan, 4 * (size_t)index)) {
        fprintf(stderr, "%s\n", km_last_error());
        failures++;
    }
    km_plan_destroy(plan);
}

static void run_shared_plan(void *plan, int index) {
    failures += km_plan_prepare(plan) != KM_OK ||
                !runs_right(((km_plan *)plan)->device, plan, 4 * (size_t)index);
}

static void check_memory_rules(km_device *device) {
    km_plan *plan = plan_of(device, QUERY, "c=3 in=4x5", NULL);
    km_run_concurrently(4, run_shared_plan, plan);
    assert_int_equal(failures, 0);
    km_buffer all;
    assert_fails(km_buffer_allocate(device, (size_t)1 << 47, &all), KM_NO_MEMORY, "memory");
    assert_ok(km_buffer_allocate(device, 1 << 16, &all));
    km_buffer tensors[] = {{all.memory, 0}, {all.memory, 512}, {all.memory, 236}};
    assert_fails(km_plan_run(plan, tensors, (km_buffer){all.memory, 1024}, NULL), KM_INVALID,
                 "output y overlaps x");
    km_buffer_free(device, all);
    km_plan_destroy(plan);
}

static km_status enqueue_nothing(void *calls, void *stream) {
    (void)stream;
    return ++*(int *)calls > 0 ? KM_OK : KM_INVALID;
}

static void check_device(km_target target) {
    km_device *device = open_or_skip(target, "cache");
    km_plan_options never = {.never_compile = true};
    km_plan *plan;
    assert_fails(km_plan_create(&toy, device, QUERY, "c=3 in=4x5", &never, &plan), KM_UNSUPPORTED,
                 "would have to be compiled");
    km_run_concurrently(4, prepare_and_run, device);
    assert_int_equal(failures, 0);
    assert_true(device->modules->next && !device->modules->next->next);
    check_memory_rules(device);
    int calls = 0;
    double times[2] = {-1, -1};
    assert_ok(km_device_time(device, enqueue_nothing, &calls, 2, times));
    assert_true(calls > 0 && times[1] >= 0);
    km_device_close(device);

    if (target == KM_HIP)
        assert_ok(km_device_wrap_hip(&(km_device_options){.cache_folder = "cache"}, &device));
    else
        device = open_or_skip(target, "cache");
    plan = plan_of(device, QUERY, "c=3 in=4x5 gain=-4", &never);
    assert_false(runs_right(device, plan, 0));
    assert_non_null(strstr(km_last_error(), "km_plan_prepare"));
    assert_ok(km_plan_prepare(plan));
    assert_true(runs_right(device, plan, 0));
    km_plan_destroy(plan);

    plan = plan_of(device, QUERY "/*/broken", "c=3 in=4x5", NULL);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_fails(km_plan_prepare(plan), KM_COMPILE_FAILED, "not_declared");
    km_plan_destroy(plan);
    km_device_close(device);
}

TEST(opencl_shares_caches_and_runs_kernels) {
    check_device(KM_OPENCL);
}

TEST(hip_shares_caches_and_runs_kernels) {
    check_device(KM_HIP);
}

TEST(a_wrapped_context_outlives_its_owner) {
    km_device *owner = open_or_skip(KM_OPENCL, "cache"), *device;
    km_device_options options = {.cache_folder = "cache"};
    assert_ok(km_device_wrap_opencl(owner->context, owner->id, &options, &device));
    km_device_close(owner);
    km_plan *plan = plan_of(device, QUERY, "c=3 in=4x5", NULL);
    assert_ok(km_plan_prepare(plan));
    assert_true(runs_right(device, plan, 0));
    km_plan_destroy(plan);
    km_device_close(device);
    assert_fails(km_device_wrap_opencl(NULL, NULL, NULL, &device), KM_INVALID, "cl_context");
}

TEST(another_driver_misses_the_cache) {
    km_device *device = open_or_skip(KM_OPENCL, "cache");
    km_plan_options never = {.never_compile = true};
    km_plan *plan = plan_of(device, QUERY, "c=3 in=4x5", NULL);
    assert_ok(km_plan_prepare(plan));
    km_plan_destroy(plan);
    device->name[0] ^= 1;
    assert_fails(km_plan_create(&toy, device, QUERY, "c=3 in=4x5", &never, &plan), KM_UNSUPPORTED,
                 "");
    km_device_close(device);
}

TEST(other_options_of_a_compiler_miss_the_cache) {
    km_device *device;
    assert_ok(km_device_open_offline(KM_HIP, "sm_80",
                                     &(km_device_options){.cache_folder = "options"}, &device));
    const km_plan_options never = {.never_compile = true};
    km_plan *plan = plan_of(device, QUERY, "c=3 in=4x5", NULL);
    km_status status = km_plan_prepare(plan);
    km_plan_destroy(plan);
    if (status == KM_OK) {
        km_plan_destroy(plan_of(device, QUERY, "c=3 in=4x5", &never));
        const char **options = device->backend->compiler->options, *kept = options[0];
        options[0] = "--std=c++20";
        status = km_plan_create(&toy, device, QUERY, "c=3 in=4x5", &never, &plan);
        options[0] = kept;
    }
    km_device_close(device);
    if (status == KM_NO_DEVICE)
        skip();
    assert_fails(status, KM_UNSUPPORTED, "would have to be compiled");
}

// The entry keeps its key and a right hash, so only the driver can tell.
static void spoil_entry(const km_file_entry *file, void *count) {
    km_text bytes = {0};
    km_hash key;
    assert_ok(km_read_file(file->path, true, &bytes));
    memcpy(&key, bytes.data, sizeof key);
    km_cache_write("spoilt", key, km_span_of("a binary that this driver cannot load"),
                   KM_CACHE_BYTES);
    km_text_free(&bytes);
    ++*(int *)count;
}

TEST(a_binary_that_does_not_load_is_compiled_again) {
    int spoilt = 0;
    for (int round = 0; round < 2; round++) {
        km_list_folder("spoilt", spoil_entry, &spoilt);
        km_device *device = open_or_skip(KM_OPENCL, "spoilt");
        prepare_and_run(device, 0);
        km_device_close(device);
    }
    assert_true(spoilt >= 2 && failures == 0);
}

TEST(other_source_misses_the_cache) {
    km_device *device = open_or_skip(KM_OPENCL, "cache");
    prepare_and_run(device, 0);
    km_plan *plan;
    assert_fails(km_plan_create(&toy, device, QUERY, "c=3 in=4x6",
                                &(km_plan_options){.never_compile = true}, &plan),
                 KM_UNSUPPORTED, "would have to be compiled");
    km_device_close(device);
}

TEST(joined_source_compiles_as_opencl) {
    assert_joined_source_compiles(open_or_skip(KM_OPENCL, NULL));
}

TEST(joined_source_compiles_with_nvrtc) {
    assert_joined_source_compiles(open_offline("sm_90"));
}

TEST(joined_source_compiles_with_hiprtc) {
    assert_joined_source_compiles(open_offline("gfx1100"));
}

TEST(offline_devices) {
    km_device *device = open_offline("GFX942:sramecc+:xnack-");
    const km_device_info *info = km_device_describe(device);
    assert_string_equal(info->arch, "gfx942");
    assert_true(info->vendor == KM_AMD && info->wave == 64 && info->block_shared_bytes == 65536);
    km_buffer buffer;
    assert_fails(km_buffer_allocate(device, 1, &buffer), KM_NO_DEVICE, "offline");
    km_device_close(device);
    assert_fails(km_device_open_offline(KM_HIP, "sm_90 -x", NULL, &device), KM_INVALID, "gfx942");
    assert_null(device);
    assert_fails(km_device_open(KM_C, 1, NULL, &device), KM_INVALID, "valid devices: 0 to 0");
}

TEST(pins_bake_what_their_open_keys_leave_fixed) {
    const struct {
        const char *problem;
        km_specialize specialize;
        const char *expected;
    } cases[] = {{"c=3 in=2x2", KM_SPECIALIZE_DEFAULT, "c is baked\n#define ROWS 4"},
                 {"c=3 in=2x2", KM_SPECIALIZE_NONE, "c is free\n#define ROWS rows"},
                 {"c=12 in=2x2", KM_SPECIALIZE_DEFAULT, "c is baked\n#define ROWS rows"},
                 {"c=12 in=2x2", KM_SPECIALIZE_SHAPE, "c is baked\n#define ROWS 4"},
                 {"c=20 in=3x5", KM_SPECIALIZE_DEFAULT, "c is baked\n#define ROWS 15"}};
    km_device *device = open_offline("sm_80");
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *source = source_of(device, cases[i].problem, cases[i].specialize);
        assert_non_null(strstr(source, cases[i].expected));
        km_free(source);
    }
    km_device_close(device);
}

static km_binary collected[2];

static void collect(const km_binary *binary, void *all) {
    collected[((km_binaries *)all)->count++] = *binary;
}

TEST(binaries_from_the_build_serve_any_open_size) {
    km_device *builder = open_offline("sm_80");
    km_plan *built = plan_of(builder, QUERY, "c=12 in=8x8", NULL), *plan;
    km_device_close(builder);
    if (km_plan_prepare(built) == KM_NO_DEVICE) {
        km_plan_destroy(built);
        skip();
    }
    km_binaries binaries = {collected, 0};
    assert_ok(km_plan_binaries(built, collect, &binaries));
    assert_memory_equal(collected[1].bytes, "\177ELF", 4);
    km_catalog shipped = toy;
    shipped.binaries = &binaries;
    km_plan_options never = {.never_compile = true};
    km_device *device = open_offline("sm_80");
    assert_ok(km_plan_create(&shipped, device, QUERY, "c=12 in=31x7", &never, &plan));
    assert_ok(km_plan_prepare(plan));
    km_plan_destroy(plan);
    assert_fails(km_plan_create(&shipped, device, QUERY, "c=13 in=8x8", &never, &plan),
                 KM_UNSUPPORTED, "would have to be compiled");
    km_device_close(device);
    km_plan_destroy(built);
}

int main(int count, char *arguments[]) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return RUN_TESTS(set_up, tear_down);
}
