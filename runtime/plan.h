// Plans, and how their variants are chosen.
#ifndef KM_PLAN_H
#define KM_PLAN_H

#include "device.h"
#include "problem.h"
#include "query.h"

struct km_offers {
    const km_variant *variant; // the one that is being asked
    km_setting *list;
    size_t count, capacity;
    bool keeps_one; // only the cheapest so far
    bool failed;
    char refusal[KM_MAX_MESSAGE_BYTES];
};

// Appends what the variant offers for the job. `refusal` is its reason if it offers nothing.
km_status km_offers_ask(km_offers *offers, const km_job *job, const km_variant *variant);
// Drops the settings from `first` on that differ from `knobs`, as km_plan_info spells them.
void km_offers_keep_knobs(km_offers *offers, size_t first, km_span knobs);
// Moves the cheapest of the settings from `first` on to `first`. Of equals, the earliest wins.
km_setting km_offers_take_cheapest(km_offers *offers, size_t first);
void km_print_knobs(const km_setting *setting, char text[KM_MAX_NAME_BYTES]);
void km_print_name(const km_job *job, const km_variant *variant, char text[KM_MAX_NAME_BYTES]);

typedef enum km_compiling {
    KM_MAY_COMPILE,
    KM_EMBEDDED_ONLY,
    KM_EMBEDDED_OR_CACHED,
} km_compiling;

// What narrows the choice for a job.
typedef struct km_request {
    km_device *device;
    km_query query;
    km_span knobs; // `at` is NULL for any
    km_compiling compiling;
    bool open_pin; // bake only the sizes that do not depend on the pin's open keys
} km_request;

// Builds the cheapest setting whose steps are within the limits of the job and the request.
km_status km_choose(const km_job *job, const km_request *request, km_steps *steps);
// Builds chosen steps again, with their source.
km_status km_steps_add_source(km_steps *steps);

struct km_plan {
    km_arena arena;
    km_device *device;
    km_job job;
    km_plan_info info;
    char name[KM_MAX_NAME_BYTES], knobs[KM_MAX_NAME_BYTES];
    bool never_compile;
    km_mutex preparing;
    atomic_bool prepared;
    km_steps steps;
    km_steps *unaligned; // where `steps` needs alignment and some variant does not
    km_buffer packed;
};

// Parses and describes a problem, given as `text` or else as `typed`.
km_status km_job_create(const km_catalog *catalog, km_device *device, const char *query,
                        const char *text, const km_common_keys *typed,
                        const km_plan_options *options, km_arena *arena, km_job *job,
                        km_request *request);
bool km_job_is_empty(const km_job *job);
km_status km_plan_add_source(km_plan *plan);
// Forgets the packed memory.
void km_plan_unpack(km_plan *plan);
// Fills `list` with every step of the plan, those for unaligned tensors last.
int km_plan_steps(const km_plan *plan, km_step *list[KM_MAX_CONCURRENT]);
// Visits the binary of each kernel of a plan that was prepared on an offline device.
km_status km_plan_binaries(const km_plan *plan, void (*visit)(const km_binary *binary, void *user),
                           void *user);

// Whether two tensors at these byte addresses share a byte of any element.
bool km_tensors_overlap(const km_tensor *a, int64_t a_start, const km_tensor *b, int64_t b_start);

// ---- Tuning tables

typedef struct km_tuned {
    km_span variant, knobs;
} km_tuned;

// The table in the form that km_tuning_write gives and km_catalog.tuning takes.
const char *km_tuning_text(const km_tuning *tuning);
km_status km_tuning_parse(const char *path, km_span text, km_tuning **tuning);
bool km_tuning_find(const char *table, const km_plan *plan, km_tuned *found);

#endif
