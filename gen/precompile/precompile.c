// Checks a catalog's pins, compiles its pinned and run-time-sized hip kernels, and writes them as
// C:
//   precompile OUTPUT.c [ARCH]...
// kernmill_add_kernels builds it over the catalog, since an op's checks and plans are C.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pins.h"

#define SPELLED(name) #name
#define NAME_OF(macro) SPELLED(macro)

const km_binaries KERNMILL_BINARIES = {0};

// A problem gets a kernel of its own if those so far would take this much longer.
static const double SLOWEST_RATIO = 1.5;

typedef struct compilation {
    km_device *device;
    km_text entries; // of km_binary
    km_arena arena;
    const km_pin *pin;
    char family[KM_MAX_NAME_BYTES]; // the op, layout, type and target in hand
    const char *widest;             // its variant that takes the most problems
    bool pin_served, pin_matched;
} compilation;

static void require(km_status status) {
    if (status == KM_OK)
        return;
    fprintf(stderr, "kernmill: %s\n", km_last_error());
    exit(status == KM_INVALID ? 2 : 1);
}

static km_binaries binaries_of(const compilation *all) {
    return (km_binaries){(const km_binary *)all->entries.data,
                         (int)(all->entries.size / sizeof(km_binary))};
}

static void keep(const km_binary *binary, void *user) {
    compilation *all = user;
    km_binaries kept = binaries_of(all);
    for (const km_binary *each = kept.entries; each < kept.entries + kept.count; each++)
        if (strcmp(each->arch, binary->arch) == 0 &&
            memcmp(each->source_hash, binary->source_hash, sizeof each->source_hash) == 0)
            return;
    km_binary copy = *binary;
    copy.arch = km_arena_copy(&all->arena, binary->arch, strlen(binary->arch));
    copy.bytes = km_arena_copy(&all->arena, binary->bytes, binary->size);
    km_text_add(&all->entries, (km_span){(const char *)&copy, sizeof copy});
    require(copy.arch && copy.bytes ? km_text_status(&all->entries) : KM_OUT_OF_MEMORY());
}

// The widest variant's kernel for any size and alignment is the last resort of many problems. One
// that needs no workspace suits the most, since it splits no sum.
static void add_last_resort(const compilation *all, km_plan *plan) {
    km_request request = {.device = all->device};
    request.query.fields[KM_VARIANT_FIELD] = km_span_of(all->widest);
    km_steps *steps = km_arena_take(&plan->arena, sizeof *steps);
    km_job *job = km_arena_copy(&plan->arena, &plan->job, sizeof *job);
    require(steps && job ? KM_OK : KM_OUT_OF_MEMORY());
    job->aligned = job->specialize = false;
    job->max_workspace_bytes = 0;
    if (km_choose(job, &request, steps) != KM_OK) {
        job->max_workspace_bytes = SIZE_MAX;
        steps = km_choose(job, &request, steps) == KM_OK ? steps : NULL;
    }
    plan->unaligned = steps;
}

// Whether the kernels so far run the problem in that time.
static bool is_served(const compilation *all, const char *problem, double microseconds) {
    km_binaries kept = binaries_of(all);
    km_catalog catalog = KERNMILL_CATALOG;
    catalog.binaries = &kept;
    km_plan *plan;
    const km_plan_options options = {.never_compile = true, .aligned_only = true};
    bool served =
        km_plan_create(&catalog, all->device, all->family, problem, &options, &plan) == KM_OK &&
        plan->info.estimated_microseconds <= microseconds;
    km_plan_destroy(plan);
    return served;
}

// Adds the problem's last resort, and its own kernels unless others come within `ratio` of them.
// False where the problem is invalid or no variant takes it.
static bool compile(compilation *all, const char *query, const char *problem, km_specialize how,
                    double ratio) {
    km_plan *plan;
    const km_plan_options options = {.specialize = how, .aligned_only = true};
    km_status status =
        km_plan_create(&KERNMILL_CATALOG, all->device, query, problem, &options, &plan);
    if (status == KM_INVALID || status == KM_UNSUPPORTED)
        return false;
    require(status);
    if (plan->info.tuning_note)
        fprintf(stderr, "kernmill: %s %s: %s\n", query, problem, plan->info.tuning_note);
    if (ratio == INFINITY || is_served(all, problem, ratio * plan->info.estimated_microseconds))
        plan->steps.count = 0;
    add_last_resort(all, plan);
    require(km_plan_prepare(plan));
    require(km_plan_binaries(plan, keep, all));
    km_plan_destroy(plan);
    return true;
}

static int count_edges_taken(const compilation *all, const km_op *op, const char *variant) {
    char query[2 * KM_MAX_NAME_BYTES];
    snprintf(query, sizeof query, "%s/%s", all->family, variant);
    int count = 0;
    for (int i = 0; i < op->variant_count; i++) {
        for (const char *const *edge = op->variants[i].edges; *edge; edge++) {
            km_plan *plan;
            count += km_plan_create(&KERNMILL_CATALOG, all->device, query, *edge,
                                    &(km_plan_options){.specialize = KM_SPECIALIZE_NONE},
                                    &plan) == KM_OK;
            km_plan_destroy(plan);
        }
    }
    return count;
}

static void find_widest(compilation *all, const km_instance *instance) {
    const km_op *op = op_of(instance);
    all->widest = instance->variant;
    for (int i = 0, most = 0; i < op->variant_count; i++) {
        int count = count_edges_taken(all, op, op->variants[i].name);
        if (count > most) {
            most = count;
            all->widest = op->variants[i].name;
        }
    }
}

static void compile_pin(const km_instance *instance, void *user) {
    compilation *all = user;
    if (instance->target != KM_HIP || !enter_family(all->family, instance))
        return;
    find_widest(all, instance);
    all->pin_matched = true;
    km_text text = {0};
    for (int sample = 0; sample < sample_count(all->pin); sample++) {
        require(print_sample(&text, all->pin, instance, sample));
        all->pin_served |= compile(all, all->family, text.data, KM_SPECIALIZE_DEFAULT,
                                   all->pin_served ? SLOWEST_RATIO : 0);
    }
    km_text_free(&text);
}

// ---- Kernels that take every size at run time: enough for each variant's edge problems

// An axis of extent 1 has no stride to go by, so the last resort may take another form there.
static void compile_with_ones(compilation *all, const char *problem) {
    for (const char *value = strchr(problem, '='); value; value = strchr(value + 1, '=')) {
        char changed[KM_MAX_PROBLEM_BYTES];
        snprintf(changed, sizeof changed, "%.*s=1%s", (int)(value - problem), problem,
                 value + strcspn(value, " "));
        compile(all, all->family, changed, KM_SPECIALIZE_NONE, INFINITY);
    }
}

static void compile_edges(const km_instance *instance, void *user) {
    compilation *all = user;
    if (instance->target != KM_HIP)
        return;
    if (enter_family(all->family, instance))
        find_widest(all, instance);
    bool has_own = false;
    for (const char *const *edge = instance->edges; *edge; edge++) {
        has_own = has_own || compile(all, instance->name, *edge, KM_SPECIALIZE_NONE, 0);
        compile(all, all->family, *edge, KM_SPECIALIZE_NONE, INFINITY);
        compile_with_ones(all, *edge);
    }
}

static void compile_for(compilation *all, const char *arch) {
    require(
        km_device_open_offline(KM_HIP, arch, &(km_device_options){.no_cache = true}, &all->device));
    for (int i = 0; i < KERNMILL_CATALOG.pin_count; i++) {
        all->pin = &KERNMILL_CATALOG.pins[i];
        all->pin_served = all->pin_matched = false;
        all->family[0] = '\0';
        require(km_catalog_list(&KERNMILL_CATALOG, all->pin->query, compile_pin, all));
        if (all->pin_matched && !all->pin_served)
            require(KM_REJECT("the pin '%s' on %s: %s", all->pin->problem, arch, km_last_error()));
    }
    require(km_catalog_list(&KERNMILL_CATALOG, "*", compile_edges, all));
    km_device_close(all->device);
}

static void print_binaries(km_text *file, km_binaries all) {
    km_text_print(file, "// Generated by kernmill's build. Do not edit.\n");
    km_text_print(file, "#include \"kernmill_op.h\"\n");
    for (int i = 0; i < all.count; i++) {
        km_text_print(file, "\nstatic _Alignas(16) const unsigned char binary%d[] =", i);
        for (size_t at = 0; at < all.entries[i].size; at++)
            km_text_print(file, "%s\\%o",
                          at == 0   ? "\n\""
                          : at % 32 ? ""
                                    : "\"\n\"",
                          all.entries[i].bytes[at]);
        km_text_print(file, "\";\n");
    }
    km_text_print(file, "\nstatic const km_binary entries[] = {\n");
    for (int i = 0; i < all.count; i++)
        km_text_print(file, "    {\"%s\", {%#llxu, %#llxu}, binary%d, %llu},\n",
                      all.entries[i].arch, (unsigned long long)all.entries[i].source_hash[0],
                      (unsigned long long)all.entries[i].source_hash[1], i,
                      (unsigned long long)all.entries[i].size);
    km_text_print(file, "    {0},\n};\n\nconst km_binaries %s = {entries, %d};\n",
                  NAME_OF(KERNMILL_BINARIES), all.count);
}

static void note_opencl(const km_instance *instance, void *found) {
    *(bool *)found |= instance->target == KM_OPENCL;
}

static void compile_for_all(compilation *all, char **archs) {
    bool has_opencl = false;
    require(km_catalog_list(&KERNMILL_CATALOG, "*", note_opencl, &has_opencl));
    if (has_opencl)
        fputs("kernmill: ARCHS covers hip only. OpenCL has no offline compiler, so its driver "
              "compiles the opencl kernels at run time.\n",
              stderr);
    for (; *archs; archs++)
        compile_for(all, *archs);
    if (all->entries.size == 0)
        require(KM_REJECT("ARCHS: the catalog has no pinned or run-time-sized hip kernel"));
}

int main(int argc, char **argv) {
    compilation all = {0};
    km_text file = {0};
    for (int i = 0; i < KERNMILL_CATALOG.pin_count; i++)
        require(check_pin(&KERNMILL_CATALOG.pins[i]));
    if (argc > 2)
        compile_for_all(&all, argv + 2);
    print_binaries(&file, binaries_of(&all));
    require(km_text_status(&file));
    require(km_file_replace(argv[1], &(km_bytes){file.data, file.size}, 1));
    km_text_free(&file);
    km_text_free(&all.entries);
    km_arena_free(&all.arena);
    return 0;
}
