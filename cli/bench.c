// The bench and tune commands: time candidates whose output is right.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sweep.h"
#include "tensor.h"

enum {
    MAX_SETS = 256,
    MIN_REPEATS = 3,
    MAX_REPEATS = 99,
    SAMPLE_ELEMENTS = 48,
    TUNED_SETTINGS = 4
};

// On a GPU, runs rotate over this much memory, so that its cache cannot serve them.
static const double rotation_bytes = 300e6;
static const double longest_batch = 3e3; // microseconds
// Cores that were idle take a few milliseconds to reach their speed.
static const double waking_microseconds = 10e3;

typedef struct batch {
    const sweep *run;
    const km_plan *plan;
    int runs;
} batch;

static bool on_gpu(const sweep *run) {
    return km_device_describe(run->place.device)->is_gpu;
}

static int count_sets(const sweep *run, const km_plan_info *info) {
    double sets = ceil(rotation_bytes / (double)tensor_set_bytes(info));
    return on_gpu(run) ? (int)fmin(sets, MAX_SETS) : 1;
}

static km_status enqueue_batch(void *user, void *stream) {
    const batch *work = user;
    km_status status = KM_OK;
    for (int i = 0; i < work->runs && status == KM_OK; i++)
        status = run_staged(&work->run->place, work->plan, i % work->run->sets, stream);
    return status;
}

static bool output_is_right(const stage *place, const km_plan_info *info, int output,
                            const output_sample *sample, verdict *outcome) {
    const km_tensor *tensor = &info->tensors[output];
    size_t size = km_type_size(tensor->type);
    double actual[SAMPLE_ELEMENTS];
    for (int64_t i = 0; i < sample->count; i++) {
        uint32_t element;
        size_t at = (size_t)element_offset(tensor, sample->elements[i]) * size;
        if (!succeeds(outcome, km_buffer_read(place->device, &element,
                                              advance(place->regions[output].buffer, at), size)))
            return false;
        actual[i] = km_element_read(tensor->type, &element, 0);
    }
    return compare_sample(info, output, sample, actual, outcome);
}

static bool runs_right(const sweep *run, const trial *current, candidate *entry) {
    const stage *place = &run->place;
    const km_plan_info *info = km_plan_describe(entry->plan);
    verdict *outcome = &entry->outcome;
    if (info->packed_bytes && run->chosen->plan.will_pack)
        succeeds(outcome, pack_staged(place, entry->plan));
    for (int i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].role == KM_OUTPUT)
            succeeds(outcome, poison(place, i, nan_byte(info->tensors[i].type)));
    if (*outcome->text || !succeeds(outcome, run_staged(place, entry->plan, 0, NULL)) ||
        !succeeds(outcome, km_device_wait(place->device)))
        return false;
    for (int i = 0; i < info->tensor_count; i++)
        if (!output_is_right(place, info, i, &current->wanted.outputs[i], outcome))
            return false;
    return true;
}

// The median time of one run.
static double time_batch(batch work, int repeats, verdict *outcome) {
    double times[MAX_REPEATS] = {0};
    succeeds(outcome, km_device_time(work.run->place.device, enqueue_batch, &work, repeats, times));
    return median(times, (size_t)repeats) / work.runs;
}

// A slow time is tried again: the host may have stalled, and a process's new threads may share one
// core for a while.
static double probe_time(const sweep *run, candidate *entry) {
    double plausible = 4 * km_plan_describe(entry->plan)->estimated_microseconds + 100;
    double patience = run->book->passed == 0 && !on_gpu(run) ? 100e3 : 3e3;
    double time = time_batch((batch){run, entry->plan, 1}, 1, &entry->outcome);
    while (time > plausible && patience > 0) {
        time = time_batch((batch){run, entry->plan, 1}, 1, &entry->outcome);
        patience -= time;
    }
    return fmax(time, 0.05);
}

// A batch is long enough to hide the cost of starting it. It visits every set, unless the kernel is
// too slow for the cache to matter.
static double time_runs(const sweep *run, candidate *entry, double probe, double budget) {
    double rounds = ceil((on_gpu(run) ? 500 : 100) / (probe * run->sets));
    double runs = fmin(rounds * run->sets, ceil(longest_batch / probe));
    double repeats = fmin(fmax(budget / (runs * probe), MIN_REPEATS), MAX_REPEATS);
    return time_batch((batch){run, entry->plan, (int)runs}, (int)repeats | 1, &entry->outcome);
}

static double measure(const sweep *run, candidate *entry) {
    const ledger *book = run->book;
    double budget = run->chosen->milliseconds ? run->chosen->milliseconds * 1e3
                    : on_gpu(run)             ? 3e3
                                              : 20e3;
    double probe = probe_time(run, entry);
    bool hopeless = book->fastest >= 0 && probe > 4 * book->fastest_microseconds + 100;
    if (*entry->outcome.text || hopeless || probe > fmax(2 * budget, on_gpu(run) * longest_batch))
        return probe;
    if (book->fastest < 0 && !on_gpu(run))
        time_runs(run, entry, probe, waking_microseconds);
    double time = time_runs(run, entry, probe, budget);
    // A probe that met a stall made the batch too short to hide another.
    return probe > 3 * time + 100 ? time_runs(run, entry, time / 4, budget) : time;
}

static void print_header(const options *chosen) {
    if (chosen->tsv)
        report("class\tlabel\tinstance\tknobs\tus\tdefault_us\testimate_us\toperations\tbytes\t"
               "problem\n");
    else
        report("%-20s %10s %10s %9s %8s  %s\n", "label", "us", "estimate", "GFLOP/s", "GB/s",
               "instance");
}

static void print_row(const sweep *run, const sweep_case *source, const km_plan *plan,
                      double microseconds) {
    const km_plan_info *info = km_plan_describe(plan);
    const char *label = *source->label ? source->label : "-";
    if (run->book->rows++ == 0)
        print_header(run->chosen);
    if (run->chosen->tsv)
        report("%s\t%s\t%s\t%s\t%.3f\t%.3f\t%.3f\t%.0f\t%.0f\t%s\n", source->class_name, label,
               info->name, info->knobs, microseconds, run->book->first_microseconds,
               info->estimated_microseconds, info->operations, info->bytes_moved, info->problem);
    else
        report("%-20s %10.2f %10.2f %9.1f %8.1f  %s %s\n", label, microseconds,
               info->estimated_microseconds, info->operations / microseconds * 1e-3,
               info->bytes_moved / microseconds * 1e-3, info->name, info->knobs);
}

static void time_candidate(sweep *run, trial *current, int index) {
    ledger *book = run->book;
    candidate *entry = &current->candidates[index];
    if (!runs_right(run, current, entry))
        return;
    double microseconds = measure(run, entry);
    if (*entry->outcome.text)
        return;
    if (index == 0)
        book->first_microseconds = microseconds;
    if (book->fastest < 0 || microseconds < book->fastest_microseconds) {
        book->fastest = index;
        book->fastest_microseconds = microseconds;
    }
    if (run->chosen->all)
        print_row(run, current->source, entry->plan, microseconds);
}

static void print_fastest(sweep *run, const trial *current) {
    if (run->book->fastest >= 0 && !run->chosen->all)
        print_row(run, current->source, current->candidates[run->book->fastest].plan,
                  run->book->fastest_microseconds);
}

static sweep_task timing_task(const options *chosen, bool tuning) {
    int settings = tuning ? TUNED_SETTINGS : chosen->all;
    return (sweep_task){.settings = chosen->settings ? chosen->settings : settings,
                        .budget = {SAMPLE_ELEMENTS, 1e6},
                        .timed = true,
                        .count_sets = count_sets,
                        .try_candidate = time_candidate,
                        .finish_case = print_fastest};
}

static int print_estimates(const options *chosen) {
    km_device *device = open_device(chosen);
    case_list list = list_cases(chosen, device);
    const sweep run = {.chosen = chosen, .book = &(ledger){.first_microseconds = NAN}};
    for (const sweep_case *each = list.cases; each < list.cases + list.count; each++) {
        km_plan *plan;
        if (km_plan_create(chosen->catalog, device, each->query, each->problem, &chosen->plan,
                           &plan) != KM_OK) {
            fprintf(stderr, "refused %s %s: %s\n", each->query, each->problem, km_last_error());
            continue;
        }
        print_row(&run, each, plan, NAN);
        km_plan_destroy(plan);
    }
    free_cases(&list);
    km_device_close(device);
    return run.book->rows ? EXIT_DONE : EXIT_FAILED;
}

int bench_command(const options *chosen) {
    if (chosen->dry_run)
        return print_estimates(chosen);
    const sweep_task task = timing_task(chosen, chosen->tune);
    ledger book;
    return run_sweep(chosen, &task, &book);
}

static void check_and_time(sweep *run, trial *current, int index) {
    if (passes_check(&run->place, &current->wanted, &current->candidates[index]))
        time_candidate(run, current, index);
}

static km_tuning *open_tuning(const char *path) {
    km_tuning *tuning;
    require(access(path, F_OK) == 0 ? km_tuning_read(path, &tuning) : km_tuning_create(&tuning));
    return tuning;
}

// Runs that share a file take turns, until they close what this gives. The run before may have put
// a new file in the place of the one that was waited for.
static int lock_tuning(const char *path) {
    for (;;) {
        int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (file < 0)
            die(EXIT_BAD_INPUT, "cannot write %s: %s", path, strerror(errno));
        struct stat held, named;
        if (flock(file, LOCK_EX) != 0 || fstat(file, &held) != 0 ||
            (stat(path, &named) == 0 && named.st_ino == held.st_ino))
            return file;
        close(file);
    }
}

// The file is whole after every case, so an interrupted run resumes from it.
static void record_fastest(sweep *run, const trial *current) {
    const ledger *book = run->book;
    if (book->fastest < 0)
        return;
    const char *path = run->chosen->outputs.words[0];
    int lock = lock_tuning(path);
    km_tuning *tuning = open_tuning(path);
    require(km_tuning_record(tuning, current->candidates[book->fastest].plan,
                             book->fastest_microseconds));
    require(km_tuning_write(tuning, path));
    km_tuning_destroy(tuning);
    close(lock);
    print_fastest(run, current);
}

int tune_command(const options *chosen) {
    const char *path = chosen->outputs.words[0];
    km_tuning *before = open_tuning(path);
    sweep_task task = timing_task(chosen, true);
    task.finished = before;
    task.try_candidate = check_and_time;
    task.finish_case = record_fastest;
    ledger book;
    int exit_status = run_sweep(chosen, &task, &book);
    report("%s: %zu tuned, %zu already there\n", path, book.rows, book.skipped);
    km_tuning_destroy(before);
    return exit_status;
}
