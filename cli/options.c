// The options: one table drives both parsing and help.
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

enum {
    SWEEPS = CHECK | BENCH | TUNE,
    RUNNERS = RUN | SWEEPS,
    PLANNERS = EXPLAIN | SOURCE | RUNNERS,
    FIRST_CODE = 256, // getopt's code for the table's first row
};

typedef enum kind { FLAG, TEXT, TEXTS, INDEX, COUNT, BYTES, AMOUNT, CHOICE } kind;

typedef struct option_row {
    const char *name, *value; // a choice's values are joined by '|'
    kind kind;
    int commands;
    size_t offset;
    const char *help;
    char letter;
} option_row;

#define AT(member) offsetof(options, member)

static const option_row rows[] = {
    {"input", "NAME=FILE", TEXTS, RUN, AT(inputs), "read this tensor from a .npy file", 'i'},
    {"output", "NAME=FILE", TEXTS, RUN, AT(outputs), "write this tensor to a .npy file", 'o'},
    {"output", "FILE", TEXTS, TUNE, AT(outputs), "the tuning file to write or resume", 'o'},
    {"reference", "", FLAG, RUN, AT(reference), "compute with the float64 reference, slowly", 0},
    {"file", "FILE", TEXT, SWEEPS, AT(file), "take the problems from a file, or - for stdin", 0},
    {"edges", "", FLAG, CHECK, AT(edges), "take each variant's own edge problems", 0},
    {"sample", "N", COUNT, SWEEPS, AT(sample), "take only a seeded sample of N problems", 0},
    {"skip-invalid", "", FLAG, SWEEPS, AT(skip_invalid),
     "pass over lines that the query cannot take", 0},
    {"with", "KEYS", TEXT, SWEEPS, AT(with), "add these keys to each problem", 0},
    {"rotate", "", FLAG, SWEEPS, AT(rotate), "one op, layout and type per problem, in turn", 0},
    {"views", "", FLAG, CHECK, AT(views), "make most tensors views, of random strides", 0},
    {"misalign", "", FLAG, CHECK | BENCH, AT(misalign), "start each tensor one element late", 0},
    {"isolate", "", FLAG, CHECK, AT(isolate), "give each tensor a fenced allocation", 0},
    {"data", "random|integers|nonfinite", CHOICE, CHECK, AT(data), "what the inputs hold", 0},
    {"seed", "N", INDEX, SWEEPS, AT(seed), "of the data and of samples (1)", 0},
    {"tune", "", FLAG, BENCH, AT(tune), "time every variant and report the fastest", 0},
    {"all", "", FLAG, BENCH, AT(all), "time every variant and report each", 0},
    {"settings", "N", COUNT, SWEEPS | EXPLAIN, AT(settings),
     "take each variant's N cheapest settings (1; 4 when tuning)", 0},
    {"knobs", "SETTINGS", TEXT, PLANNERS & ~TUNE, AT(knobs), "take this setting of the variant", 0},
    {"pack", "", FLAG, BENCH | TUNE, AT(pack), "pack constants beforehand, as on `c`", 0},
    {"unpacked", "", FLAG, SWEEPS | EXPLAIN, AT(unpacked),
     "on `c`, plan for constants that change at every run", 0},
    {"ms", "TIME", AMOUNT, BENCH | TUNE, AT(milliseconds), "time per candidate (GPU 3, CPU 20)", 0},
    {"compile-only", "", FLAG, CHECK | BENCH, AT(compile_only),
     "fill the cache with the kernels, and run none", 0},
    {"dry-run", "", FLAG, BENCH, AT(dry_run), "print the choices and estimates, and time nothing",
     0},
    {"tsv", "", FLAG, BENCH, AT(tsv), "print tab-separated values", 0},
    {"verbose", "", FLAG, CHECK, AT(verbose), "report passes too", 'v'},
    {"arch", "ARCH", TEXT, EXPLAIN | SOURCE, AT(arch), "plan for this chip, present or not", 0},
    {"device", "N", INDEX, PLANNERS, AT(device), "of the target (its first GPU, else its first)",
     0},
    {"threads", "N", COUNT, PLANNERS, AT(threads), "for CPU kernels (all)", 0},
    {"jobs", "N", COUNT, RUNNERS, AT(jobs), "parallel compiles (all cores)", 0},
    {"no-cache", "", FLAG, RUNNERS, AT(no_cache), "neither read nor keep compiled kernels", 0},
    {"specialize", "default|shape|none", CHOICE, PLANNERS, AT(specialize),
     "whether GPU kernels bake sizes in", 0},
    {"workspace", "BYTES", BYTES, PLANNERS, AT(workspace), "the most that a plan may need", 0},
    {"tuning", "FILE", TEXT, PLANNERS, AT(tuning_file), "follow a file that `tune` wrote", 0},
    {"help", "", FLAG, ~0, AT(help), "show this text", 'h'},
};

static int64_t parse_number(const option_row *row, const char *text) {
    char *end;
    long long value = strtoll(text, &end, 10), minimum = row->kind == COUNT;
    long long maximum = row->kind == BYTES ? KM_MAX_TENSOR_BYTES : INT_MAX;
    if (end == text || *end || value < minimum || value > maximum)
        die(EXIT_BAD_INPUT, "--%s takes a whole number from %lld to %lld, not '%s'", row->name,
            minimum, maximum, text);
    return value;
}

static double parse_amount(const option_row *row, const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value <= INT_MAX))
        die(EXIT_BAD_INPUT, "--%s takes a number above 0, such as 0.5, not '%s'", row->name, text);
    return value;
}

static int parse_choice(const option_row *row, const char *text) {
    const char *choice = row->value;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0)
            return index;
        choice += length + (choice[length] == '|');
    }
    die(EXIT_BAD_INPUT, "--%s takes %s, not '%s'", row->name, row->value, text);
}

static void store(const option_row *row, const char *text, options *chosen) {
    void *member = (char *)chosen + row->offset;
    switch (row->kind) {
    case FLAG:
        *(bool *)member = true;
        break;
    case TEXT:
        if (*(const char **)member) // taking the last would drop a file or keys in silence
            die(EXIT_BAD_INPUT, "--%s is given twice, but takes one value", row->name);
        *(const char **)member = text;
        break;
    case TEXTS:
        add_word(member, text);
        break;
    case BYTES:
        *(int64_t *)member = parse_number(row, text);
        break;
    case AMOUNT:
        *(double *)member = parse_amount(row, text);
        break;
    default:
        *(int *)member =
            row->kind == CHOICE ? parse_choice(row, text) : (int)parse_number(row, text);
    }
}

static void add_argument(const char *word, options *chosen) {
    if (chosen->query)
        chosen->problem = extend(chosen->problem, "%s%s", chosen->problem ? " " : "", word);
    else
        chosen->query = word;
}

static const option_row *find_row(int command, int code) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].commands & command && (code == rows[i].letter || code == FIRST_CODE + (int)i))
            return &rows[i];
    return NULL;
}

void parse_options(int command, int argc, char **argv, options *chosen) {
    struct option known[COUNT_OF(rows) + 1] = {{0}};
    for (size_t i = 0, count = 0; i < COUNT_OF(rows); i++)
        if (rows[i].commands & command)
            known[count++] =
                (struct option){rows[i].name, rows[i].kind != FLAG, NULL, FIRST_CODE + (int)i};
    chosen->command = command;
    chosen->device = KM_DEFAULT_DEVICE;
    chosen->jobs = (int)sysconf(_SC_NPROCESSORS_ONLN);
    chosen->seed = 1;
    chosen->workspace = -1;
    // The leading '-' hands over plain arguments in place, as code 1.
    for (int code, at = 1; (code = getopt_long(argc, argv, "-:i:o:vh", known, NULL)) != -1;
         at = optind) {
        const option_row *row = find_row(command, code);
        if (row)
            store(row, optarg, chosen);
        else if (code == 1)
            add_argument(optarg, chosen);
        else if (code == ':')
            die(EXIT_BAD_INPUT, "%s needs a value", argv[at]);
        else
            die(EXIT_BAD_INPUT, "%s has no option '%s'; `kernmill %s --help` lists them", argv[0],
                argv[at], argv[0]);
    }
    while (optind < argc)
        add_argument(argv[optind++], chosen);
    if (chosen->file)
        require(km_problem_file_read(strcmp(chosen->file, "-") == 0 ? "/dev/stdin" : chosen->file,
                                     &chosen->lines, &chosen->line_count));
    km_tuning *tuning = NULL;
    if (chosen->tuning_file)
        require(km_tuning_read(chosen->tuning_file, &tuning));
    km_target target = KM_C; // each command reports a bad query itself
    if (chosen->query)
        km_query_target(chosen->catalog, chosen->query, &target);
    bool packs = command != RUN && !chosen->unpacked && (chosen->pack || target == KM_C);
    chosen->plan = (km_plan_options){.specialize = (km_specialize)chosen->specialize,
                                     .cap_workspace = chosen->workspace >= 0,
                                     .max_workspace_bytes = (size_t)chosen->workspace,
                                     .tuning = tuning,
                                     .aligned_only = command & RUNNERS && !chosen->misalign,
                                     .will_pack = packs,
                                     .knobs = chosen->knobs};
}

void print_options(int command) {
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->commands & command))
            continue;
        int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        width += printf("--%s %s", row->name, row->value);
        printf("%*s %s\n", width < 38 ? 38 - width : 0, "", row->help);
    }
}

void free_options(options *chosen) {
    free(chosen->problem);
    km_free(chosen->lines);
    free((void *)chosen->inputs.words);
    free((void *)chosen->outputs.words);
    km_tuning_destroy((km_tuning *)chosen->plan.tuning);
}
