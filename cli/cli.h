// What all commands share: their options, exit statuses and ways to fail.
#ifndef CLI_H
#define CLI_H

#include "kernmill.h"

#define PRINTF_LIKE(at) __attribute__((format(__printf__, at, (at) + 1)))
#define INLINE static inline __attribute__((always_inline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT };

// One bit each, so that an option can list the commands that take it.
enum {
    LIST = 1 << 0,
    DEVICES = 1 << 1,
    EXPLAIN = 1 << 2,
    SOURCE = 1 << 3,
    RUN = 1 << 4,
    CHECK = 1 << 5,
    BENCH = 1 << 6,
    TUNE = 1 << 7,
    IMPORT = 1 << 8,
};

enum { RANDOM_DATA, INTEGER_DATA, NONFINITE_DATA };

typedef struct word_list {
    const char **words;
    int count;
} word_list;

typedef struct options {
    const km_catalog *catalog;
    int command;
    const char *query; // the first argument, or NULL
    char *problem;     // the others joined, or NULL
    const char *file, *with, *arch, *knobs, *tuning_file;
    word_list inputs, outputs;
    int device, threads, jobs, specialize, settings, sample, seed, data;
    int64_t workspace;
    double milliseconds;
    bool edges, rotate, views, misalign, isolate, verbose, tsv, tune, all, pack, unpacked, dry_run,
        compile_only, no_cache, reference, skip_invalid, help;
    km_plan_options plan;
    km_problem_line *lines; // of `file`, read once, since it may be a pipe
    size_t line_count;
} options;

void parse_options(int command, int argc, char **argv, options *chosen);
void print_options(int command);
void free_options(options *chosen);

int list_command(const options *chosen);
int devices_command(const options *chosen);
int explain_command(const options *chosen);
int source_command(const options *chosen);
int run_command(const options *chosen);
int check_command(const options *chosen);
int bench_command(const options *chosen);
int tune_command(const options *chosen);
int import_command(const options *chosen);

_Noreturn void die(int exit_status, const char *format, ...) PRINTF_LIKE(2);
// Dies with the library's message unless all is well.
void require(km_status status);

// Why something failed. Its text is empty until it does.
typedef struct verdict {
    char text[4 * KM_MAX_MESSAGE_BYTES];
    double error; // the largest relative L2 error seen
} verdict;

// Both keep the first failure, and give whether all is still well.
bool reject(verdict *outcome, const char *format, ...) PRINTF_LIKE(2);
bool succeeds(verdict *outcome, km_status status);

// These die when memory runs out.
void *allocate(size_t count, size_t size);            // zeroed
void *append(void *array, size_t count, size_t size); // makes room for element `count`
// Frees `text`, which may be NULL, and gives a longer one.
char *extend(char *text, const char *format, ...) PRINTF_LIKE(2);
#define format_text(...) extend(NULL, __VA_ARGS__)
// Gives the word.
const char *add_word(word_list *list, const char *word);
bool has_word(const word_list *list, const char *word);
// Frees the words too.
void free_words(word_list *list);

// All of a file or pipe, and a zero byte after it; "-" is standard input. Dies on failure.
unsigned char *read_file(const char *path, size_t *size);

// The device that the query's target and the options name.
km_device *open_device(const options *chosen);
// Makes a plan and drops it.
km_status try_plan(const options *chosen, km_device *device, const char *query,
                   const char *problem);
// The one plan for the query and problem of the command line.
km_plan *create_plan(const options *chosen, km_device *device);

// Sorts the values.
double median(double values[], size_t count);
// A seeded stream of well-mixed numbers.
uint64_t next_random(uint64_t *state);

#endif
