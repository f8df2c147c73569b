// Problems, from text or structs, and the jobs made of them.
#ifndef KM_PROBLEM_H
#define KM_PROBLEM_H

#include "base.h"

// In a pin, what stands for `*`: this for a whole number, NaN for a real one, -1 for a choice, and
// a count of -1 for a list of any length. The first two also mark a struct's unset keys.
#define KM_OPEN_VALUE INT64_MIN

// Both give the op's struct, checked, with defaults filled in and per-axis values repeated.
km_status km_problem_parse(const km_op *op, const char *text, km_arena *arena, void **problem);
km_status km_problem_copy(const km_op *op, const km_common_keys *from, km_arena *arena,
                          void **problem);
// Fills op->problem_bytes with the op's own keys, some of them open. Common keys are only checked.
km_status km_parse_pin(const km_op *op, const char *text, void *problem);
// Also repeats per-axis values.
km_status km_problem_check(const km_op *op, void *problem, bool is_pin);
km_status km_reject_missing_key(const km_op *op, const km_key *key);
// The length of the op's rank key, or 0.
int km_problem_rank(const km_op *op, const void *problem);
// Text that parses to the same job, and is the same for all spellings of it.
void km_job_print(const km_job *job, km_text *text);

// Fills in a job that has its catalog, op, layout, type, device and problem, and zeros elsewhere.
km_status km_job_describe(km_job *job);
km_status km_post_parse(km_job *job, const char *text);
void km_post_print(const km_job *job, km_text *text);
// Whether an integer sum stays an integer through every step.
bool km_post_is_exact(const km_job *job);
int km_job_tensor(const km_job *job, const char *name);

// The first of the catalog's pins that the job matches, or -1.
km_status km_pin_find(const km_job *job, int *pin, bool *has_open_keys);
// Describes the job again with other values for its pin's open keys, different for each `attempt`.
km_status km_pin_vary(const km_job *job, int attempt, km_arena *arena, km_job *varied);

#endif
