// Compiles a catalog's pinned and run-time-sized hip kernels, and writes them as a C file:
//   precompile OUTPUT.c ARCH...
// kernmill_add_kernels builds it over the catalog, since only the catalog's own plans know them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../runtime/os.h"
#include "../../runtime/plan.h"

#define SPELLED(name) #name
#define NAME_OF(macro) SPELLED(macro)

extern const km_catalog KERNMILL_CATALOG;
const km_binaries KERNMILL_BINARIES = {0};

// What stands in for a pin's open values. The first few get the best kernel for their size; the
// others only add one where none so far will do.
static const int samples[] = {224, 1080, 57, 1, 2, 3, 8, 13, 32, 100, 255, 641, 1920, 4096};
enum { BEST_SAMPLES = 3 };

typedef struct compilation {
    km_device *device;
    km_text entries; // of km_binary
    km_arena arena;
    const km_pin *pin;
    char latest[KM_MAX_NAME_BYTES]; // the op, layout and type that the pin was last compiled for
    bool pin_served, pin_matched;
} compilation;

static void require(km_status status) {
    if (status == KM_OK)
        return;
    fprintf(stderr, "kernmill: ARCHS: %s\n", km_last_error());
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

// Whether the kernels so far run the problem, with tensors of any alignment.
static bool is_served(const compilation *all, const char *query, const char *problem) {
    km_binaries kept = binaries_of(all);
    km_catalog catalog = KERNMILL_CATALOG;
    catalog.binaries = &kept;
    km_plan *plan;
    if (km_plan_create(&catalog, all->device, query, problem,
                       &(km_plan_options){.never_compile = true}, &plan) != KM_OK)
        return false;
    bool served = !plan->steps.needs_alignment || plan->unaligned;
    km_plan_destroy(plan);
    return served;
}

// False where the problem is invalid or no variant takes it.
static bool compile(compilation *all, const char *query, const char *problem, km_specialize how) {
    km_plan *plan;
    km_status status = km_plan_create(&KERNMILL_CATALOG, all->device, query, problem,
                                      &(km_plan_options){.specialize = how}, &plan);
    if (status == KM_INVALID || status == KM_UNSUPPORTED)
        return false;
    require(status);
    if (plan->info.tuning_note)
        fprintf(stderr, "kernmill: %s %s: %s\n", query, problem, plan->info.tuning_note);
    require(km_plan_prepare(plan));
    require(km_plan_binaries(plan, keep, all));
    km_plan_destroy(plan);
    return true;
}

// The instance's name without its variant.
static void name_family(const km_instance *instance, char query[KM_MAX_NAME_BYTES]) {
    snprintf(query, KM_MAX_NAME_BYTES, "%.*s", (int)(strrchr(instance->name, '/') - instance->name),
             instance->name);
}

// ---- Pins

static const km_key *find_key(const km_instance *instance, km_span name) {
    const km_op *op = KERNMILL_CATALOG.ops;
    while (strcmp(op->name, instance->op) != 0)
        op++;
    for (const km_key *key = op->keys; key < op->keys + op->key_count; key++)
        if (km_span_is(name, key->name))
            return key;
    return NULL;
}

static void add_choice(km_text *text, const km_key *key, int sample) {
    km_span rest = km_span_of(key->choices), choice;
    for (int i = 0; i <= sample; i++) {
        rest = rest.at ? rest : km_span_of(key->choices);
        km_split(&rest, ',', &choice);
    }
    km_text_add(text, choice);
}

// Sizes share one sample, so that a filter stays within its input. Other numbers stay small.
static void fill_word(km_text *text, const km_instance *instance, km_span word, int sample) {
    km_span value = word, name;
    km_split(&value, '=', &name);
    const km_key *key = value.at ? find_key(instance, name) : NULL;
    for (size_t i = 0; i < word.size; i++) {
        if (word.at[i] != '*' || !key) {
            km_text_add(text, (km_span){word.at + i, 1});
        } else if (key->kind == KM_CHOICE_KEY) {
            add_choice(text, key, sample);
        } else {
            bool whole_list = key->kind == KM_SIZES_KEY && value.size == 1;
            int number = key->fallback ? 1 + sample % 4 : samples[sample];
            for (int axis = 0; axis < (whole_list ? km_max(instance->rank, 1) : 1); axis++)
                km_text_print(text, axis ? "x%d" : "%d", number);
        }
    }
    km_text_print(text, " ");
}

static void compile_pin(const km_instance *instance, void *user) {
    compilation *all = user;
    char query[KM_MAX_NAME_BYTES];
    name_family(instance, query);
    if (instance->target != KM_HIP || strcmp(query, all->latest) == 0)
        return;
    memcpy(all->latest, query, sizeof query);
    all->pin_matched = true;
    int count = strchr(all->pin->problem, '*') ? KM_COUNT(samples) : 1;
    for (int sample = 0; sample < count; sample++) {
        km_text text = {0};
        for (km_span rest = km_span_of(all->pin->problem), word; km_next_word(&rest, &word);)
            fill_word(&text, instance, word, sample);
        require(km_text_status(&text));
        const char *problem = km_text_string(&text);
        if (sample < BEST_SAMPLES || !is_served(all, query, problem))
            all->pin_served |= compile(all, query, problem, KM_SPECIALIZE_DEFAULT);
        km_text_free(&text);
    }
}

// ---- Kernels that take every size at run time: enough for each variant's edge problems

static void compile_edges(const km_instance *instance, void *user) {
    char query[KM_MAX_NAME_BYTES];
    name_family(instance, query);
    bool has_own = false;
    for (const char *const *edge = instance->edges; instance->target == KM_HIP && *edge; edge++) {
        has_own = has_own || compile(user, instance->name, *edge, KM_SPECIALIZE_NONE);
        if (!is_served(user, query, *edge))
            compile(user, query, *edge, KM_SPECIALIZE_NONE);
    }
}

static void compile_for(compilation *all, const char *arch) {
    require(
        km_device_open_offline(KM_HIP, arch, &(km_device_options){.no_cache = true}, &all->device));
    for (int i = 0; i < KERNMILL_CATALOG.pin_count; i++) {
        all->pin = &KERNMILL_CATALOG.pins[i];
        all->pin_served = all->pin_matched = all->latest[0] = false;
        require(km_catalog_list(&KERNMILL_CATALOG, all->pin->query, compile_pin, all));
        if (all->pin_matched && !all->pin_served)
            require(KM_REJECT("the pin '%s' on %s: %s", all->pin->problem, arch, km_last_error()));
    }
    require(km_catalog_list(&KERNMILL_CATALOG, "*/*/*/hip", compile_edges, all));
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
    km_text_print(file, "};\n\nconst km_binaries %s = {entries, %d};\n", NAME_OF(KERNMILL_BINARIES),
                  all.count);
}

int main(int argc, char **argv) {
    compilation all = {0};
    km_text file = {0};
    for (int i = 2; i < argc; i++)
        compile_for(&all, argv[i]);
    if (all.entries.size == 0)
        require(KM_REJECT("the catalog has no pinned or run-time-sized hip kernel"));
    print_binaries(&file, binaries_of(&all));
    require(km_text_status(&file));
    require(km_replace_file(argv[1], (km_span){file.data, file.size}, false));
    km_text_free(&file);
    km_text_free(&all.entries);
    km_arena_free(&all.arena);
    return 0;
}
