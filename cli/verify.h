// What a case should give, and whether a result is close enough to it.
#ifndef CLI_VERIFY_H
#define CLI_VERIFY_H

#include "data.h"

// Limits on the reference's work for one output.
typedef struct sample_budget {
    int64_t elements;
    double operations;
} sample_budget;

typedef struct output_sample {
    int64_t count;
    int64_t *elements;
    km_expected *expected;
} output_sample;

typedef struct expectation {
    input_data inputs;
    output_sample outputs[KM_MAX_TENSORS]; // by tensor index
} expectation;

void make_expectation(const options *chosen, const km_plan *plan, sample_budget budget,
                      expectation *wanted);
void free_expectation(expectation *wanted);

// `actual` has a value for each of the sample's elements.
bool compare_sample(const km_plan_info *info, int output, const output_sample *sample,
                    const double actual[], verdict *outcome);

#endif
