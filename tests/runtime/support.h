// What the runtime's tests share.
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../unit.h"
#include "toy.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define assert_ok(call) expect_status((call), KM_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) expect_status((call), status, words, __FILE__, __LINE__)

void expect_status(km_status got, km_status wanted, const char *words, const char *file, int line);

// Group set-up and tear-down: `cpu` has three threads, and the working folder is a new one.
extern km_device *cpu;
int set_up(void **state);
int tear_down(void **state);

km_plan *plan_of(km_device *device, const char *query, const char *problem,
                 const km_plan_options *options);
// The status of creating a plan on `cpu`, which is destroyed again.
km_status try_plan(const char *query, const char *problem, const km_plan_options *options);
// Runs a prepared FP32 plan with every tensor `offset` bytes into its buffer, and tells whether the
// output equals the reference. Safe on any thread.
bool runs_right(km_device *device, const km_plan *plan, size_t offset);
void write_file(const char *path, const char *text);
// Runs `work` in a child whose files may not pass `bytes`, and gives its wait status. A write past
// that fails, as on a full disk, or with `killed` ends the child there.
int run_with_little_room(bool (*work)(void), int bytes, bool killed);
// Seeded, and the same on every machine.
int64_t random_below(int64_t limit);

#endif
