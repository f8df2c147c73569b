// Offsets past 2^32 on the CPU, at little cost: each variant's edge problems, as views whose parts
// lie that far apart in memory that is otherwise never touched.
#include <stdlib.h>
#include <sys/mman.h>

#include "cases.h"
#include "harness.h"
#include "kernmill_catalog.h"
#include "tensor.h"
#include "verify.h"

enum { MOST_PARTS = 128, MOST_ELEMENTS = 200000, ROUNDS = 3 };

// The stride of one axis passes 2^32, and those of the axes outside it follow.
static sizes_text far_strides(const km_tensor *tensor, uint64_t *state) {
    int far = -1;
    for (int64_t axis = 0, parts = 1, choices = 0; axis < tensor->rank - 1; axis++) {
        parts *= tensor->shape[axis];
        bool suits = tensor->shape[axis] > 1 && parts <= MOST_PARTS;
        if (suits && next_random(state) % (uint64_t)++choices == 0)
            far = (int)axis;
    }
    int64_t strides[KM_MAX_RANK], stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->shape[axis--])
        strides[axis] = stride += axis == far ? (INT64_C(1) << 32) + 64 : 0;
    return join_sizes(strides, tensor->rank);
}

// NULL where the problem is empty or large, or the variant refuses these views.
static km_plan *plan_far_apart(const sweep_case *source, uint64_t *state) {
    km_plan *plan;
    require(km_plan_create(&kernmill_catalog, test_device(), source->query, source->problem, NULL,
                           &plan));
    const km_plan_info *info = km_plan_describe(plan);
    char *problem = format_text("%s", source->problem);
    bool suits = true;
    for (const km_tensor *t = info->tensors; t < info->tensors + info->tensor_count; t++) {
        suits &= t->elements > 0 && t->elements <= MOST_ELEMENTS && is_dense(t);
        if (suits && next_random(state) % 3 != 0)
            problem = extend(problem, " %s.strides=%s", t->name, far_strides(t, state).text);
    }
    km_plan_destroy(plan);
    plan = NULL;
    if (suits)
        km_plan_create(&kernmill_catalog, test_device(), source->query, problem, NULL, &plan);
    free(problem);
    return plan;
}

static void *map_tensor(const km_plan_info *info, int index) {
    const km_tensor *tensor = &info->tensors[index];
    void *memory = mmap(NULL, tensor->bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        skip(); // the system does not overcommit
    madvise(memory, tensor->bytes, MADV_NOHUGEPAGE);
    for (point at = {info, tensor, index, 0}; at.element < tensor->elements; at.element++)
        km_element_write(tensor->type, memory, element_offset(tensor, at.element),
                         small_integers(&at));
    return memory;
}

static bool is_right(const km_plan *plan, const void *const tensors[], verdict *outcome) {
    enum { SAMPLES = 24 };
    const km_plan_info *info = km_plan_describe(plan);
    int output = output_index(info);
    const km_tensor *tensor = &info->tensors[output];
    int64_t elements[SAMPLES];
    km_expected expected[SAMPLES];
    double actual[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        elements[i] = (tensor->elements - 1) * i / (SAMPLES - 1);
        expected[i] = km_plan_reference(plan, tensors, output, elements[i]);
        actual[i] =
            km_element_read(tensor->type, tensors[output], element_offset(tensor, elements[i]));
    }
    return compare_sample(info, output, &(output_sample){SAMPLES, elements, expected}, actual,
                          outcome);
}

static bool runs_right(const km_plan *plan) {
    const km_plan_info *info = km_plan_describe(plan);
    const void *tensors[KM_MAX_TENSORS];
    km_buffer buffers[KM_MAX_TENSORS], workspace = {allocate(info->workspace_bytes, 1), 0};
    for (int i = 0; i < info->tensor_count; i++) {
        buffers[i] = (km_buffer){map_tensor(info, i), 0};
        tensors[i] = buffers[i].memory;
    }
    verdict outcome = {0};
    if (!succeeds(&outcome, km_plan_run(plan, buffers, workspace, NULL)) ||
        !is_right(plan, tensors, &outcome))
        print_error("%s %s: %s\n", info->name, info->problem, outcome.text);
    for (int i = 0; i < info->tensor_count; i++)
        munmap(buffers[i].memory, info->tensors[i].bytes);
    free(workspace.memory);
    return !*outcome.text;
}

TEST(far_views_give_right_results) {
    int ran = 0, failed = 0;
    for (uint64_t round = 0, random = 0; round < ROUNDS; round++) {
        options chosen = {.catalog = &kernmill_catalog,
                          .query = on_target("*/*/*"),
                          .edges = true,
                          .rotate = true,
                          .seed = (int)round};
        case_list list = list_cases(&chosen, test_device());
        for (size_t i = 0; i < list.count; i++) {
            km_plan *plan = plan_far_apart(&list.cases[i], &random);
            ran += plan != NULL;
            failed += plan && !runs_right(plan);
            km_plan_destroy(plan);
        }
        free_cases(&list);
    }
    assert_true(ran > 0);
    assert_int_equal(failed, 0);
}

int main(int argc, char **argv) {
    open_target(argc, argv);
    return close_target(RUN_TESTS(NULL, NULL));
}
