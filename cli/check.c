// The check command: each candidate against the reference, and against the rules for memory.
#include <stdlib.h>
#include <string.h>

#include "sweep.h"
#include "tensor.h"

// A first run finds NaN in its outputs and workspace, and a second finds this.
enum { SECOND_POISON = 0x7f, CHUNK_BYTES = 1 << 20 };

typedef struct inspection {
    const stage *place;
    km_plan *plan;
    const km_plan_info *info;
    const expectation *wanted;
    verdict *outcome;
} inspection;

// Each output's elements, dense, by tensor index.
typedef struct results {
    char *outputs[KM_MAX_TENSORS];
} results;

static const char *region_name(const inspection *test, int index) {
    return index == WORKSPACE ? "the workspace"
           : index == PACKED  ? "packed memory"
                              : test->info->tensors[index].name;
}

static bool is_all(const char *memory, uint8_t byte, size_t bytes) {
    return bytes == 0 || ((uint8_t)*memory == byte && memcmp(memory, memory + 1, bytes - 1) == 0);
}

// Whether device memory equals `expected`, or where that is NULL holds only `byte`.
static bool holds(const inspection *test, km_buffer buffer, size_t bytes, const char *expected,
                  uint8_t byte) {
    static char chunk[CHUNK_BYTES];
    for (size_t at = 0; at < bytes; at += CHUNK_BYTES) {
        size_t size = bytes - at < CHUNK_BYTES ? bytes - at : CHUNK_BYTES;
        if (!succeeds(test->outcome,
                      km_buffer_read(test->place->device, chunk, advance(buffer, at), size)) ||
            !(expected ? memcmp(chunk, expected + at, size) == 0 : is_all(chunk, byte, size)))
            return false;
    }
    return true;
}

static bool canaries_live(const inspection *test, int index, uint8_t byte) {
    const region *span = &test->place->regions[index];
    if (!holds(test, region_start(span), span->before, NULL, byte))
        return reject(test->outcome, "it wrote before the start of %s", region_name(test, index));
    return holds(test, advance(span->buffer, span->bytes), span->after, NULL, byte) ||
           reject(test->outcome, "it wrote past the end of %s", region_name(test, index));
}

static bool inputs_survive(const inspection *test) {
    for (int i = 0; i < test->info->tensor_count; i++) {
        const km_tensor *tensor = &test->info->tensors[i];
        if (tensor->role == KM_OUTPUT)
            continue;
        if (!holds(test, test->place->regions[i].buffer, tensor->bytes,
                   test->wanted->inputs.tensors[i], 0))
            return reject(test->outcome, "it changed its input %s", tensor->name);
        if (!canaries_live(test, i, nan_byte(tensor->type)))
            return false;
    }
    return true;
}

static char *read_output(const inspection *test, int index, uint8_t byte) {
    const km_tensor *tensor = &test->info->tensors[index];
    char *view = allocate(tensor->bytes, 1);
    succeeds(test->outcome, read_staged(test->place, index, view));
    if (is_dense(tensor))
        return view;
    size_t dense_bytes = (size_t)tensor->elements * km_type_size(tensor->type);
    char *dense = allocate(dense_bytes, 1), *blank = allocate(dense_bytes, 1);
    gather(tensor, dense, view);
    scatter(tensor, view, memset(blank, byte, dense_bytes));
    if (!is_all(view, byte, tensor->bytes))
        reject(test->outcome, "it wrote in a gap of %s", tensor->name);
    free(blank);
    free(view);
    return dense;
}

static void free_results(results *found) {
    for (int i = 0; i < KM_MAX_TENSORS; i++)
        free(found->outputs[i]);
}

// The output that an input may share its memory with, or -1.
static int twin_output(const km_plan_info *info, int input) {
    const km_tensor *operand = &info->tensors[input];
    for (int i = 0; i < info->tensor_count && operand->may_be_output; i++) {
        const km_tensor *output = &info->tensors[i];
        if (output->role == KM_OUTPUT && output->type == operand->type && output->bytes > 0 &&
            output->rank == operand->rank && output->bytes == operand->bytes &&
            memcmp(output->strides, operand->strides, sizeof(int64_t) * (size_t)output->rank) == 0)
            return i;
    }
    return -1;
}

// `in_place` is an input to put in its twin output's memory, or -1.
static bool run_once(const inspection *test, bool second, int in_place, results *found) {
    const km_plan_info *info = test->info;
    const stage *place = test->place;
    verdict *outcome = test->outcome;
    uint8_t bytes[KM_MAX_TENSORS] = {0},
            workspace_byte = second ? SECOND_POISON : nan_byte(KM_FP32);
    km_buffer buffers[KM_MAX_TENSORS];
    stage_buffers(place, info, 0, buffers);
    for (int i = 0; i < info->tensor_count; i++) {
        bytes[i] = second ? SECOND_POISON : nan_byte(info->tensors[i].type);
        if (info->tensors[i].role == KM_OUTPUT)
            succeeds(outcome, poison(place, i, bytes[i]));
    }
    if (in_place >= 0) {
        km_buffer output = buffers[twin_output(info, in_place)];
        succeeds(outcome, km_buffer_copy(place->device, output, buffers[in_place],
                                         info->tensors[in_place].bytes));
        buffers[in_place] = output;
    }
    if (!succeeds(outcome, poison(place, WORKSPACE, workspace_byte)) ||
        !succeeds(outcome,
                  km_plan_run(test->plan, buffers, place->regions[WORKSPACE].buffer, NULL)) ||
        !succeeds(outcome, km_device_wait(place->device)))
        return false;
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role == KM_OUTPUT && canaries_live(test, i, bytes[i]))
            found->outputs[i] = read_output(test, i, bytes[i]);
    return !*outcome->text && canaries_live(test, WORKSPACE, workspace_byte);
}

static bool is_right(const inspection *test, const results *found) {
    for (int i = 0; i < test->info->tensor_count && !*test->outcome->text; i++) {
        const output_sample *sample = &test->wanted->outputs[i];
        double *actual = allocate((size_t)sample->count, sizeof(double));
        for (int64_t j = 0; j < sample->count; j++)
            actual[j] = km_element_read(test->info->tensors[i].type, found->outputs[i],
                                        sample->elements[j]);
        compare_sample(test->info, i, sample, actual, test->outcome);
        free(actual);
    }
    return !*test->outcome->text;
}

// The two runs began from different bytes, so this also finds any element that was not written.
static bool have_same_bits(const inspection *test, const results *first, const results *second) {
    for (int i = 0; i < test->info->tensor_count; i++) {
        const km_tensor *tensor = &test->info->tensors[i];
        const char *a = first->outputs[i], *b = second->outputs[i];
        size_t size = km_type_size(tensor->type), at = 0;
        if (!a || !b || memcmp(a, b, (size_t)tensor->elements * size) == 0)
            continue;
        while (a[at] == b[at])
            at++;
        int64_t element = (int64_t)(at / size);
        sizes_text position = element_position(tensor, element);
        if (is_all(b + at / size * size, SECOND_POISON, size))
            return reject(test->outcome, "%s[%s] (%s) was not written", tensor->name, position.text,
                          tensor->axes);
        return reject(test->outcome, "%s[%s] (%s) was %.9g and then %.9g", tensor->name,
                      position.text, tensor->axes, km_element_read(tensor->type, a, element),
                      km_element_read(tensor->type, b, element));
    }
    return true;
}

static bool passes_twice(const inspection *test) {
    results first = {0}, second = {0};
    bool passed = run_once(test, false, -1, &first) && is_right(test, &first) &&
                  run_once(test, true, -1, &second) && have_same_bits(test, &first, &second);
    free_results(&first);
    free_results(&second);
    return passed;
}

static bool passes_as(const inspection *test, const char *manner, int in_place) {
    results found = {0};
    bool passed = run_once(test, false, in_place, &found) && is_right(test, &found);
    free_results(&found);
    if (!passed) {
        verdict plain = *test->outcome;
        *test->outcome->text = '\0';
        reject(test->outcome, "%s, %s", manner, plain.text);
    }
    return passed;
}

static bool passes_in_place(const inspection *test) {
    for (int i = 0; i < test->info->tensor_count; i++)
        if (twin_output(test->info, i) >= 0 && !passes_as(test, "in place", i))
            return false;
    return true;
}

static bool passes_packed(const inspection *test) {
    if (test->info->packed_bytes == 0)
        return true;
    return succeeds(test->outcome, poison(test->place, PACKED, nan_byte(KM_FP32))) &&
           succeeds(test->outcome, pack_staged(test->place, test->plan)) &&
           passes_as(test, "packed", -1) && canaries_live(test, PACKED, nan_byte(KM_FP32)) &&
           succeeds(test->outcome, km_plan_pack(test->plan, NULL, (km_buffer){0}, NULL));
}

bool passes_check(const stage *place, const expectation *wanted, candidate *entry) {
    inspection test = {place, entry->plan, km_plan_describe(entry->plan), wanted, &entry->outcome};
    return passes_twice(&test) && passes_in_place(&test) && passes_packed(&test) &&
           inputs_survive(&test);
}

static void check_candidate(sweep *run, trial *current, int index) {
    candidate *entry = &current->candidates[index];
    if (passes_check(&run->place, &current->wanted, entry) &&
        (run->chosen->verbose || run->chosen->problem))
        report("ok   %s: error %.2g\n", run->book->running, entry->outcome.error);
}

int check_command(const options *chosen) {
    const sweep_task task = {
        .settings = chosen->settings ? chosen->settings : 1,
        .budget = {chosen->problem ? 1 << 18 : 1 << 14, chosen->problem ? 6e7 : 4e6},
        .try_candidate = check_candidate};
    ledger book;
    int exit_status = run_sweep(chosen, &task, &book);
    report("%zu passed, %zu failed; no variant took %zu of %zu cases\n", book.passed, book.failed,
           book.refused, book.next_case);
    return exit_status;
}
