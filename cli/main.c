// The kernmill program, over the catalog that the build names.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

extern const km_catalog KERNMILL_CATALOG;

typedef struct command {
    const char *name, *arguments;
    int bit;
    int (*run)(const options *chosen);
    const char *summary;
} command;

static const command commands[] = {
    {"list", "[QUERY]", LIST, list_command, "print the full names that match"},
    {"devices", "", DEVICES, devices_command, "print each target's devices"},
    {"explain", "QUERY PROBLEM", EXPLAIN, explain_command,
     "show the tensors, the choice, and why each other variant lost"},
    {"source", "QUERY PROBLEM", SOURCE, source_command, "print what a GPU plan would compile"},
    {"run", "QUERY PROBLEM -i NAME=FILE... -o NAME=FILE", RUN, run_command, "run on .npy files"},
    {"check", "QUERY (PROBLEM | --file F | --edges)", CHECK, check_command,
     "compare every matching variant with the float64 reference"},
    {"bench", "QUERY (PROBLEM | --file F)", BENCH, bench_command,
     "time the chosen variant, or all of them"},
    {"tune", "QUERY (PROBLEM | --file F) -o FILE", TUNE, tune_command,
     "record the fastest candidates in a tuning file"},
    {"import", "FILE", IMPORT, import_command,
     "print problems from MIOpenDriver, ckProfiler, benchdnn or oneDNN text"},
};

// Prints an example for each op: the first edge problem that an instance takes, with every key.
static void print_example(const km_instance *instance, void *latest_op) {
    km_device *device;
    if (strcmp(latest_op, instance->op) == 0 ||
        km_device_open_offline(instance->target, NULL, NULL, &device) != KM_OK)
        return;
    km_plan *plan = NULL;
    for (const char *const *edge = instance->edges; *edge && !plan; edge++) {
        if (km_plan_create(&KERNMILL_CATALOG, device, instance->name, *edge, NULL, &plan) != KM_OK)
            continue;
        printf("  %s/%s/%s/%s %s\n", instance->op, instance->layout, km_type_name(instance->type),
               km_target_name(instance->target), km_plan_describe(plan)->problem);
        snprintf(latest_op, KM_MAX_NAME_BYTES, "%s", instance->op);
    }
    km_plan_destroy(plan);
    km_device_close(device);
}

static int print_overview(void) {
    puts("Usage: kernmill COMMAND [ARGUMENTS] [OPTIONS]\n");
    for (const command *each = commands; each < commands + COUNT_OF(commands); each++)
        printf("  kernmill %-8s %s\n", each->name, each->summary);
    puts("\nA QUERY is op/layout/type/target/variant, in any case, with * wildcards, alternatives\n"
         "joined by commas and trailing fields left out. A PROBLEM is key=value words, with\n"
         "per-axis values joined by x, as in 3x3.\n"
         "Exit status: 0 done, 1 a check or a device failed, 2 bad input.\n\n"
         "A query and a problem for each op:");
    require(km_catalog_list(&KERNMILL_CATALOG, "*", print_example, (char[KM_MAX_NAME_BYTES]){0}));
    puts("\n`kernmill COMMAND --help` lists its options, and `kernmill --version` the version.");
    return EXIT_DONE;
}

static int print_help(const command *wanted) {
    printf("Usage: kernmill %s %s [OPTIONS]\n  %s\n\n", wanted->name, wanted->arguments,
           wanted->summary);
    print_options(wanted->bit);
    return EXIT_DONE;
}

static bool arguments_fit(const command *wanted, const options *chosen) {
    if (wanted->bit == DEVICES)
        return !chosen->query;
    if (wanted->bit == LIST)
        return !chosen->problem;
    int sources = (chosen->problem != NULL) + (chosen->file != NULL) + chosen->edges;
    if (wanted->bit == TUNE && chosen->outputs.count != 1)
        return false;
    return chosen->query && sources == (wanted->bit != IMPORT);
}

static int run_one(const command *wanted, int argc, char **argv) {
    options chosen = {.catalog = &KERNMILL_CATALOG};
    parse_options(wanted->bit, argc, argv, &chosen);
    if (!chosen.help && !arguments_fit(wanted, &chosen))
        die(EXIT_BAD_INPUT, "usage: kernmill %s %s", wanted->name, wanted->arguments);
    int exit_status = chosen.help ? print_help(wanted) : wanted->run(&chosen);
    free_options(&chosen);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return exit_status;
}

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    bool help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (help && argc == 2)
        return print_overview();
    if (help)
        name = argv[2];
    if (strcmp(name, "--version") == 0) {
        printf("kernmill %s\n", km_version());
        return EXIT_DONE;
    }
    for (const command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (strcmp(name, each->name) == 0)
            return help ? print_help(each) : run_one(each, argc - 1, argv + 1);
    char *names = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names = extend(names, "%s, ", commands[i].name);
    if (argc > 1)
        die(EXIT_BAD_INPUT, "unknown command '%s'; choose from %s--help", name, names);
    die(EXIT_BAD_INPUT, "no command given; choose from %s--help", names);
}
