#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ahead.h"
#include "kernmill_catalog.h"
#include "stage.h"
#include "tensor.h"

enum { SKIPPED = 77 };

static const char *target_name;
static options settings;
static stage place = {.chosen = &settings};
static bool anything_ran;

int64_t along(const point *at, char axis) {
    int64_t rest = at->element;
    for (int i = at->tensor->rank - 1; i >= 0; rest /= at->tensor->shape[i--])
        if (at->tensor->axes[i] == axis)
            return rest % at->tensor->shape[i];
    return 0;
}

bool is_named(const point *at, const char *tensor) {
    return strcmp(at->tensor->name, tensor) == 0;
}

double largest_codes(const point *at) {
    return at->index == 0 ? 255 : 127;
}

double ones(const point *at) {
    (void)at;
    return 1;
}

double zeros(const point *at) {
    (void)at;
    return 0;
}

static uint64_t scrambled(const point *at) {
    uint64_t state = (uint64_t)at->element * KM_MAX_TENSORS + (uint64_t)at->index;
    return next_random(&state);
}

double small_integers(const point *at) {
    double value = (double)(scrambled(at) % 7) - 3;
    return at->tensor->type == KM_U8 ? fabs(value) : value;
}

double positive_noise(const point *at) {
    return 0.5 + (double)(scrambled(at) >> 11) * 0x1p-53;
}

static void ignore(const km_instance *instance, void *user) {
    (void)instance;
    (void)user;
}

void open_target(int argc, char **argv) {
    target_name = argc > 1 ? argv[1] : "c";
    if (argc > 3)
        cmocka_set_skip_filter(argv[3]);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    char query[KM_MAX_NAME_BYTES];
    snprintf(query, sizeof query, "*/*/*/%s", target_name);
    km_target target;
    require(km_target_from_name(target_name, &target));
    if (km_catalog_list(&kernmill_catalog, query, ignore, NULL) != KM_OK ||
        km_device_open(target, KM_DEFAULT_DEVICE,
                       &(km_device_options){.no_cache = target == KM_OPENCL},
                       &place.device) != KM_OK) {
        printf("skipped: %s\n", km_last_error());
        exit(SKIPPED);
    }
    settings = (options){.catalog = &kernmill_catalog};
}

static bool is_real_gpu(void) {
    const km_device_info *device = km_device_describe(place.device);
    return device->is_gpu && !getenv("KERNMILL_EMULATE") && !strstr(device->name, "Oclgrind");
}

bool is_fast(void) {
    return km_device_describe(place.device)->target == KM_C || is_real_gpu();
}

km_device *test_device(void) {
    return place.device;
}

const char *on_target(const char *query) {
    static char full[KM_MAX_NAME_BYTES];
    snprintf(full, sizeof full, "%s/%s", query, target_name);
    if (km_catalog_list(&kernmill_catalog, full, ignore, NULL) != KM_OK) {
        if (FULL_CATALOG)
            fail_msg("%s", km_last_error());
        skip();
    }
    anything_ran = true;
    return full;
}

int output_index(const km_plan_info *plan) {
    int index = 0;
    while (plan->tensors[index].role != KM_OUTPUT)
        index++;
    return index;
}

void *make_tensor(const km_plan_info *plan, int index, element_rule *rule) {
    const km_tensor *tensor = &plan->tensors[index];
    void *dense = allocate((size_t)tensor->elements, km_type_size(tensor->type));
    for (point at = {plan, tensor, index, 0}; at.element < tensor->elements; at.element++)
        km_element_write(tensor->type, dense, at.element, rule(&at));
    return as_view(tensor, dense);
}

static void expect_ok(km_status status) {
    if (status != KM_OK)
        fail_msg("%s", km_last_error());
}

void *run_plan(km_plan *plan, void *const inputs[], bool misaligned) {
    const km_plan_info *info = km_plan_describe(plan);
    int output = output_index(info);
    input_data data = {0};
    for (int i = 0; i < info->tensor_count; i++)
        data.tensors[i] = data.owned[i] = inputs[i];
    settings.misalign = misaligned;
    expect_ok(km_plan_prepare(plan));
    expect_ok(stage_tensors(&place, info, &data, 1));
    expect_ok(stage_scratch(&place, info));
    expect_ok(poison(&place, output, nan_byte(info->tensors[output].type)));
    expect_ok(poison(&place, WORKSPACE, nan_byte(KM_FP32)));
    expect_ok(run_staged(&place, plan, 0, NULL));
    expect_ok(km_device_wait(place.device));
    void *view = allocate(info->tensors[output].bytes, 1);
    expect_ok(read_staged(&place, output, view));
    return as_dense(&info->tensors[output], view);
}

// The expected values of the whole output.
static output_sample expect(const example *given, const km_plan *plan, void *const inputs[]) {
    const km_plan_info *info = km_plan_describe(plan);
    point at = {info, &info->tensors[output_index(info)], output_index(info), 0};
    size_t count = (size_t)at.tensor->elements;
    output_sample sample = {at.tensor->elements, allocate(count, sizeof(int64_t)),
                            allocate(count, sizeof(km_expected))};
    for (; at.element < sample.count; at.element++) {
        sample.elements[at.element] = at.element;
        sample.expected[at.element] =
            given->output
                ? (km_expected){given->output(&at), 0}
                : km_plan_reference(plan, (const void *const *)inputs, at.index, at.element);
    }
    return sample;
}

static void judge(const example *given, candidate *entry, void *const inputs[],
                  const output_sample *sample) {
    km_plan_info info = *km_plan_describe(entry->plan);
    int output = output_index(&info);
    km_type type = info.tensors[output].type;
    void *result = run_plan(entry->plan, inputs, given->misaligned);
    double *actual = allocate((size_t)sample->count, sizeof(double));
    for (int64_t i = 0; i < sample->count; i++)
        actual[i] = km_element_read(type, result, i);
    // Winograd's transforms have fractions in them, so its float sums of integers are not exact.
    bool transforms = strstr(entry->name, "/winograd") && !km_type_is_integer(info.type);
    info.tolerance = given->rounded || transforms ? info.tolerance : 0;
    compare_sample(&info, output, sample, actual, &entry->outcome);
    for (int i = 0; i < given->repeats; i++) {
        void *again = run_plan(entry->plan, inputs, given->misaligned);
        if (memcmp(result, again, (size_t)sample->count * km_type_size(type)) != 0)
            reject(&entry->outcome, "a later run gave other bits");
        free(again);
    }
    free(actual);
    free(result);
}

static int count_failures(const example *given, ahead *queue, trial *current) {
    if (!current->first_plan) {
        print_error("%s: %s\n", current->source->query, current->refusal);
        return 1;
    }
    const km_plan_info *info = km_plan_describe(current->first_plan);
    void *inputs[KM_MAX_TENSORS] = {0};
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role != KM_OUTPUT)
            inputs[i] = make_tensor(info, i, given->input);
    output_sample sample = expect(given, current->first_plan, inputs);
    assert_true(sample.count > 0);
    int failures = 0;
    for (int i = 0; i < current->count; i++) {
        candidate *entry = await_candidate(queue, current, i);
        if (!*entry->outcome.text)
            judge(given, entry, inputs, &sample);
        if (*entry->outcome.text)
            print_error("%s %s --knobs '%s': %s\n", entry->name, given->problem, entry->knobs,
                        entry->outcome.text);
        failures += *entry->outcome.text != '\0';
    }
    free(sample.elements);
    free(sample.expected);
    for (int i = 0; i < info->tensor_count; i++)
        free(inputs[i]);
    return failures;
}

// A stand-in for a GPU is slow, so there an example takes one of its ops, layouts and types and
// the variant that the library chooses, unless KERNMILL_THOROUGH (0 or 1) says otherwise.
static void try_example(void **state) {
    const example *given = *state;
    const char *wish = getenv("KERNMILL_THOROUGH");
    bool thorough = wish ? strcmp(wish, "0") != 0 : is_fast();
    settings.query = on_target(given->query);
    settings.problem = (char *)given->problem;
    settings.rotate = !thorough;
    settings.seed = (int)strlen(given->name);
    case_list list = list_cases(&settings, place.device);
    ahead *queue = start_ahead(&(ahead_setup){.chosen = &settings,
                                              .device = place.device,
                                              .cases = list.cases,
                                              .count = list.count,
                                              .workers = is_real_gpu() ? 8 : 0,
                                              .settings = thorough});
    int failures = 0;
    for (trial *current; (current = next_trial(queue));)
        failures += count_failures(given, queue, current);
    finish_ahead(queue);
    free_cases(&list);
    free_pools();
    assert_int_equal(failures, 0);
}

int close_target(int failures) {
    free_stage(&place);
    km_device_close(place.device);
    return failures ? EXIT_FAILED : anything_ran ? EXIT_DONE : SKIPPED;
}

int run_examples(int argc, char **argv, const example examples[], size_t count) {
    open_target(argc, argv);
    struct CMUnitTest *tests = allocate(count, sizeof(struct CMUnitTest));
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){.name = examples[i].name,
                                       .test_func = try_example,
                                       .initial_state = (void *)&examples[i]};
    int failures = _cmocka_run_group_tests(argv[0], tests, count, NULL, NULL);
    free(tests);
    return close_target(failures);
}
