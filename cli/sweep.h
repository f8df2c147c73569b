// The loop that check, bench and tune share: every candidate of every case, whatever one does.
#ifndef CLI_SWEEP_H
#define CLI_SWEEP_H

#include "ahead.h"
#include "stage.h"

// What outlives a crash.
typedef struct ledger {
    size_t next_case;
    int next_candidate;
    size_t passed, failed;   // candidates
    size_t refused, skipped; // cases
    size_t rows;
    char running[KM_MAX_PROBLEM_BYTES + 4 * KM_MAX_NAME_BYTES]; // arguments that repeat it, or ""
    int fastest;                                                // of this case's candidates, or -1
    double fastest_microseconds, first_microseconds;
} ledger;

typedef struct sweep sweep;

typedef struct sweep_task {
    int settings; // as in ahead_setup
    sample_budget budget;
    bool timed;
    const km_tuning *finished; // as in ahead_setup
    // How many copies of the tensors to stage; NULL for one.
    int (*count_sets)(const sweep *run, const km_plan_info *info);
    // Leaves any failure in the candidate's outcome.
    void (*try_candidate)(sweep *run, trial *current, int index);
    void (*finish_case)(sweep *run, const trial *current); // or NULL
} sweep_task;

struct sweep {
    const options *chosen;
    const sweep_task *task;
    ledger *book;
    stage place;
    int sets;
};

// Gives the final counts in `book`, and the exit status.
int run_sweep(const options *chosen, const sweep_task *task, ledger *book);
// All that `check` asks of one staged candidate.
bool passes_check(const stage *place, const expectation *wanted, candidate *entry);
// Prints to standard output, clear of the progress bar, and flushes.
void report(const char *format, ...) PRINTF_LIKE(1);

#endif
