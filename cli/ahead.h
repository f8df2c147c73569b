// Plans, compiles and computes references on other threads, ahead of the one that runs kernels.
#ifndef CLI_AHEAD_H
#define CLI_AHEAD_H

#include "cases.h"
#include "verify.h"

typedef struct candidate {
    km_plan *plan; // NULL if it could not be made, as the outcome then says
    char name[KM_MAX_NAME_BYTES], knobs[KM_MAX_NAME_BYTES];
    verdict outcome;
    bool ready;
} candidate;

// A case with all that it takes to run it.
typedef struct trial {
    const sweep_case *source;
    candidate *candidates; // cheapest first
    int count;
    const km_plan *first_plan; // or NULL
    char refusal[KM_MAX_MESSAGE_BYTES];
    expectation wanted;
    bool ready;
} trial;

typedef struct ahead_setup {
    const options *chosen;
    km_device *device;
    const sweep_case *cases;
    size_t count;
    int workers;
    bool is_timed; // so the workers must rest while kernels run
    int settings;  // of each variant, or 0 for only the plan that the library would choose
    sample_budget budget;
    const km_tuning *finished; // cases that it has get no candidates; or NULL
} ahead_setup;

typedef struct ahead ahead;

ahead *start_ahead(const ahead_setup *setup);
// Both wait, and help. Trials come in order; asking for the next releases the one before.
trial *next_trial(ahead *queue);
candidate *await_candidate(ahead *queue, trial *current, int index);
// Only once next_trial has given NULL.
void finish_ahead(ahead *queue);

#endif
