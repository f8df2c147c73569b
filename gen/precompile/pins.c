#include "pins.h"

#include <stdio.h>
#include <string.h>

// What stands in for an open value: a size where the key is required, else a small number.
static const int sizes[] = {224, 1080, 57, 1, 2, 3, 7, 8, 13, 32, 100, 255, 641, 1920, 4096};
static const int numbers[] = {1, 2, 3, 4, 8, 32};
enum { LARGE_SAMPLES = 3, OPEN_SAMPLES = 200 };

const km_op *op_of(const km_instance *instance) {
    const km_op *op = KERNMILL_CATALOG.ops;
    while (strcmp(op->name, instance->op) != 0)
        op++;
    return op;
}

bool enter_family(char family[KM_MAX_NAME_BYTES], const km_instance *instance) {
    int size = (int)(strrchr(instance->name, '/') - instance->name);
    bool is_new = !km_span_is((km_span){instance->name, (size_t)size}, family);
    snprintf(family, KM_MAX_NAME_BYTES, "%.*s", size, instance->name);
    return is_new;
}

int sample_count(const km_pin *pin) {
    return strchr(pin->problem, '*') ? OPEN_SAMPLES : 1;
}

// In the first samples all open values go in step, so that a filter stays within its input.
static int next_pick(int sample, uint32_t *seed) {
    *seed = *seed * 1664525 + 1013904223;
    return sample < KM_COUNT(sizes) ? sample : (int)(*seed >> 24);
}

static void add_values(km_text *text, const km_key *key, int count, int sample, uint32_t *seed) {
    if (key->kind == KM_CHOICE_KEY) {
        int choices = 1;
        while (km_choice_at(key->choices, choices).at)
            choices++;
        km_text_add(text, km_choice_at(key->choices, next_pick(sample, seed) % choices));
        return;
    }
    for (int axis = 0; axis < count; axis++) {
        int pick = next_pick(sample, seed);
        km_text_print(text, axis ? "x%d" : "%d",
                      key->fallback ? numbers[pick % KM_COUNT(numbers)]
                                    : sizes[pick % KM_COUNT(sizes)]);
    }
}

static const km_key *find_key(const km_op *op, km_span name) {
    for (const km_key *key = op->keys; key < op->keys + op->key_count; key++)
        if (km_span_is(name, key->name))
            return key;
    return NULL;
}

km_status print_sample(km_text *text, const km_pin *pin, const km_instance *instance, int sample) {
    uint32_t seed = (uint32_t)sample * 2654435761U;
    text->size = 0;
    km_text_grow(text, 0);
    for (km_span rest = km_span_of(pin->problem), word; km_next_word(&rest, &word);) {
        km_span value = word, name;
        km_split(&value, '=', &name);
        const km_key *key = find_key(op_of(instance), name);
        bool whole_list = key && key->kind == KM_SIZES_KEY && value.size == 1;
        int rank = instance->rank ? instance->rank : 1 + sample % KM_MAX_RANK;
        for (const char *at = word.at; at < word.at + word.size; at++) {
            if (*at == '*' && key)
                add_values(text, key, whole_list ? rank : 1, sample, &seed);
            else
                km_text_add(text, (km_span){at, 1});
        }
        km_text_print(text, " ");
    }
    return km_text_status(text);
}

// ---- Checking

typedef struct check {
    const km_pin *pin;
    char family[KM_MAX_NAME_BYTES];
    bool may_be_valid;
    char cause[KM_ERROR_BYTES];
} check;

// `has_layout` is false where the problem has another rank than the family.
static km_status describe_sample(const check *c, const km_instance *instance, km_device *device,
                                 int sample, bool *has_layout) {
    km_text text = {0};
    km_arena arena = {0};
    km_job job = {0};
    km_status status = print_sample(&text, c->pin, instance, sample);
    if (status == KM_OK)
        status = km_job_create(&KERNMILL_CATALOG, device, c->family, text.data, NULL, NULL, &arena,
                               &job, &(km_request){0});
    *has_layout = job.layout;
    km_arena_free(&arena);
    km_text_free(&text);
    return status;
}

// A cause that differs among the large samples lies in the open values, and others may suit.
static void check_family(const km_instance *instance, void *user) {
    check *c = user;
    km_device *device;
    if (c->may_be_valid || !enter_family(c->family, instance) ||
        km_device_open_offline(instance->target, NULL, NULL, &device) != KM_OK)
        return;
    char first_cause[KM_ERROR_BYTES] = "";
    for (int sample = 0; sample < sample_count(c->pin) && !c->may_be_valid; sample++) {
        bool has_layout;
        c->may_be_valid = describe_sample(c, instance, device, sample, &has_layout) != KM_INVALID;
        if (sample == 0)
            snprintf(first_cause, sizeof first_cause, "%s", km_last_error());
        if (sample == 0 && (has_layout || !c->cause[0]))
            memcpy(c->cause, first_cause, sizeof first_cause);
        c->may_be_valid |= sample < LARGE_SAMPLES && strcmp(first_cause, km_last_error()) != 0;
    }
    km_device_close(device);
}

km_status check_pin(const km_pin *pin) {
    check c = {.pin = pin};
    KM_TRY(km_catalog_list(&KERNMILL_CATALOG, pin->query, check_family, &c));
    return c.may_be_valid ? KM_OK
                          : KM_REJECT("the pin '%s' of %s: %s", pin->problem, pin->query, c.cause);
}
