// The cases of a sweep: each problem under one op, layout and type.
#ifndef CLI_CASES_H
#define CLI_CASES_H

#include "cli.h"

typedef struct sweep_case {
    const char *query, *problem, *class_name, *label;
} sweep_case;

typedef struct case_list {
    sweep_case *cases;
    size_t count;
    word_list idle_variants; // those that took none of their own edge problems
    word_list texts;         // all that were allocated for it
} case_list;

// Dies on a problem that no matching op, layout and type can read. Cases point into `chosen`.
case_list list_cases(const options *chosen, km_device *device);
void free_cases(case_list *list);

#endif
