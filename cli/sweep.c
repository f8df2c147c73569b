#include "sweep.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { EXIT_DEVICE_LOST = 75, BAR_WIDTH = 30, REFUSALS_SHOWN = 5 };

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void show_progress(size_t done, size_t total) {
    if (total < 2 || !isatty(STDERR_FILENO))
        return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', done * BAR_WIDTH / total);
    fprintf(stderr, "\r[%-*s] %zu/%zu", BAR_WIDTH, bar, done, total);
}

void report(const char *format, ...) {
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

// A timing table stays clean of failures.
static void report_failure(const sweep *run, const char *what, const char *cause) {
    clear_progress();
    FILE *stream = run->task->timed ? stderr : stdout;
    fprintf(stream, "FAIL %s: %s\n", what, cause);
    fflush(stream);
    run->book->failed++;
}

static void run_candidate(sweep *run, trial *current, int index, bool *staged) {
    ledger *book = run->book;
    candidate *entry = &current->candidates[index];
    verdict *outcome = &entry->outcome;
    snprintf(book->running, sizeof book->running, "%s %s%s%s", entry->name,
             current->source->problem, *entry->knobs ? " --knobs " : "", entry->knobs);
    if (!*outcome->text && !run->chosen->compile_only) {
        const km_plan_info *info = km_plan_describe(entry->plan);
        if (info->tuning_note)
            fprintf(stderr, "kernmill: %s\n", info->tuning_note);
        run->sets = run->task->count_sets ? run->task->count_sets(run, info) : 1;
        if (!*staged)
            succeeds(outcome, stage_tensors(&run->place, info, &current->wanted.inputs, run->sets));
        if (succeeds(outcome, stage_scratch(&run->place, info)))
            run->task->try_candidate(run, current, index);
        // A wrong kernel may have damaged the inputs.
        *staged = !*outcome->text;
    }
    if (*outcome->text)
        report_failure(run, book->running, outcome->text);
    else
        book->passed++;
    *book->running = '\0';
    book->next_candidate = index + 1;
    if (*outcome->text && km_device_wait(run->place.device) != KM_OK)
        _Exit(EXIT_DEVICE_LOST);
}

static void run_case(sweep *run, ahead *queue, trial *current) {
    ledger *book = run->book;
    bool staged = false;
    for (int i = book->next_candidate; i < current->count; i++) {
        await_candidate(queue, current, i);
        run_candidate(run, current, i, &staged);
    }
    if (*current->refusal && (book->refused < REFUSALS_SHOWN || run->chosen->verbose)) {
        clear_progress();
        fprintf(stderr, "refused %s %s: %s\n", current->source->query, current->source->problem,
                current->refusal);
    }
    book->refused += *current->refusal != '\0';
    book->skipped += !*current->refusal && current->count == 0;
    if (run->task->finish_case && !run->chosen->compile_only)
        run->task->finish_case(run, current);
    book->next_case++;
    book->next_candidate = 0;
    book->fastest = -1;
    book->first_microseconds = 0;
}

// Carries on from where the ledger stands.
static void run_cases(sweep *run) {
    const options *chosen = run->chosen;
    const sweep_task *task = run->task;
    ledger *book = run->book;
    km_device *device = open_device(chosen);
    run->place = (stage){.chosen = chosen, .device = device};
    case_list list = list_cases(chosen, device);
    // Work on other threads would disturb a timing on the CPU.
    bool alone = task->timed && !km_device_describe(device)->is_gpu;
    ahead *queue = start_ahead(
        &(ahead_setup){chosen, device, list.cases + book->next_case, list.count - book->next_case,
                       alone ? 0 : chosen->jobs - 1, task->timed && !chosen->compile_only,
                       task->settings, task->budget, task->finished});
    for (trial *current; (current = next_trial(queue));) {
        show_progress(book->next_case, list.count);
        run_case(run, queue, current);
    }
    clear_progress();
    for (int i = 0; i < list.idle_variants.count; i++)
        report_failure(run, list.idle_variants.words[i], "it took none of its edge problems");
    finish_ahead(queue);
    free_cases(&list);
    free_stage(&run->place);
    free_pools();
    km_device_close(device);
}

// Gives the wait status of a child that runs the remaining cases.
static int run_child(sweep *run) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
        run_cases(run);
        exit(ferror(stdout) ? EXIT_FAILED : EXIT_DONE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        die(EXIT_FAILED, "cannot run a child process: %s", strerror(errno));
    return status;
}

// A kernel's fault ends its process or its device context, so the rest need a new process.
static int supervise(sweep *run) {
    ledger *book = run->book;
    for (;;) {
        int status = run_child(run);
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
            return EXIT_FAILED;
        const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it was stopped";
        if (*book->running) {
            report_failure(run, book->running, cause);
            *book->running = '\0';
            book->next_candidate++;
        } else if (WIFSIGNALED(status)) {
            die(EXIT_FAILED, "%s outside any kernel, after %zu cases", cause, book->next_case);
        } else if (WEXITSTATUS(status) != EXIT_DEVICE_LOST) {
            return WEXITSTATUS(status);
        }
    }
}

int run_sweep(const options *chosen, const sweep_task *task, ledger *book) {
    ledger *shared =
        mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        die(EXIT_FAILED, "out of memory");
    shared->fastest = -1;
    sweep run = {.chosen = chosen, .task = task, .book = shared};
    km_target target;
    require(km_query_target(chosen->catalog, chosen->query, &target));
    // One problem on the CPU stays in this process, where a debugger expects it.
    if (target == KM_C && chosen->problem) {
        run_cases(&run);
    } else {
        int exit_status = supervise(&run);
        if (exit_status != EXIT_DONE)
            _Exit(exit_status);
    }
    *book = *shared;
    munmap(shared, sizeof(ledger));
    if (book->passed + book->failed + book->skipped == 0)
        die(EXIT_FAILED, "nothing ran: every matching variant refused");
    int exit_status = book->failed ? EXIT_FAILED : EXIT_DONE;
    if (chosen->compile_only) {
        report("%zu plans compiled, and none run\n", book->passed);
        exit(exit_status);
    }
    return exit_status;
}
