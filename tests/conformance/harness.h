// Runs worked examples on every op, layout, type and variant that their queries match.
#ifndef CONFORMANCE_HARNESS_H
#define CONFORMANCE_HARNESS_H

#include <math.h>

#include "../unit.h"
#include "cli.h"

// One element of one tensor.
typedef struct point {
    const km_plan_info *plan;
    const km_tensor *tensor;
    int index; // of the tensor
    int64_t element;
} point;

// The element's index along an axis, or 0 where its tensor has no such axis.
int64_t along(const point *at, char axis);
bool is_named(const point *at, const char *tensor);

typedef double element_rule(const point *at);

typedef struct example {
    const char *name;
    const char *query; // op/layout/type
    const char *problem;
    element_rule *input;
    element_rule *output; // NULL for the reference
    bool rounded;         // the output need only be within the plan's tolerance
    bool misaligned;
    int repeats; // further runs, which must give the same bits
} example;

#define BOTH_2D "NHWGC,NGCHW"
#define CONSTANT_RULE(name, value)                                                                 \
    static double name(const point *at) {                                                          \
        (void)at;                                                                                  \
        return value;                                                                              \
    }

// 255 in the first input and 127 in the second.
double largest_codes(const point *at);
double ones(const point *at);
double zeros(const point *at);
// From -3 to 3; from 0 to 3 in U8.
double small_integers(const point *at);
// From 0.5 to 1.5, so that rounding errors cannot cancel.
double positive_noise(const point *at);

// The target comes first among a test program's arguments, then optional patterns for the tests to
// run and to leave out. Exits as skipped where the target has no device or no kernels.
void open_target(int argc, char **argv);
km_device *test_device(void);
// False for a stand-in for a GPU: OpenCL on a CPU, Oclgrind or the wave emulator.
bool is_fast(void);
// "op/layout/type/target", valid until the next call. Skips the test if a narrow catalog lacks it.
const char *on_target(const char *query);
// Runs the plan on these inputs and gives its output, dense. The caller frees it.
void *run_plan(km_plan *plan, void *const inputs[], bool misaligned);
void *make_tensor(const km_plan_info *plan, int index, element_rule *rule);
int output_index(const km_plan_info *plan);

// Gives the program's exit status.
int run_examples(int argc, char **argv, const example examples[], size_t count);
int close_target(int failures);

#endif
