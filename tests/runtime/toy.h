// A catalog written by hand, so that the runtime is tested apart from any template.
// Its op is y = gain * w[c] * x; its other keys are there to be parsed.
#ifndef TOY_H
#define TOY_H

#include "kernmill_op.h"

typedef struct toy_problem {
    km_common_keys common;
    int64_t n, c;
    km_list in, window;
    km_list_pair pad;
    km_list axes;
    double gain;
    int fn;
} toy_problem;

extern const km_catalog toy;

#endif
