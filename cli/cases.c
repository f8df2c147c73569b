#include "cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "views.h"

// One op, layout and type of the query. With --edges, one variant too.
typedef struct choice {
    const char *query;
    const char *family; // those that take the same problems: "op/variant" with --edges, else ""
    const char *const *edges;
    size_t uses;
} choice;

typedef struct expansion {
    const options *chosen;
    km_device *device;
    choice *choices;
    size_t choice_count;
    case_list list;
    verdict cause;             // why no choice could read the latest problem
    bool is_for_other_devices; // the variant in hand, which is then excused from its edges
} expansion;

static const char *keep(expansion *work, char *text) {
    return add_word(&work->list.texts, text);
}

static const char *variant_field(const char *query) {
    for (int field = 0; field < 4 && query; field++) {
        query = strchr(query, '/');
        query = query ? query + 1 : NULL;
    }
    return query && *query ? query : "*";
}

// The variants of one op, layout and type come one after another.
static void add_choice(const km_instance *instance, void *user) {
    expansion *work = user;
    if (instance->target != km_device_describe(work->device)->target)
        return;
    bool edges = work->chosen->edges;
    const char *query =
        keep(work, format_text("%s/%s/%s/%s/%s", instance->op, instance->layout,
                               km_type_name(instance->type), km_target_name(instance->target),
                               edges ? instance->variant : variant_field(work->chosen->query)));
    if (work->choice_count && strcmp(work->choices[work->choice_count - 1].query, query) == 0)
        return;
    work->choices = append(work->choices, work->choice_count, sizeof(choice));
    work->choices[work->choice_count++] = (choice){
        query, edges ? keep(work, format_text("%s/%s", instance->op, instance->variant)) : "",
        instance->edges, 0};
}

static void shuffle_choices(expansion *work) {
    uint64_t state = (uint64_t)work->chosen->seed;
    for (size_t left = work->choice_count; left > 1; left--) {
        choice *picked = &work->choices[next_random(&state) % left], last = work->choices[left - 1];
        work->choices[left - 1] = *picked;
        *picked = last;
    }
}

static void add_case(expansion *work, choice *option, km_problem_line line) {
    const options *chosen = work->chosen;
    case_list *list = &work->list;
    if (chosen->views)
        line.problem = keep(work, with_views(chosen, work->device, option->query, line.problem,
                                             (uint64_t)chosen->seed + list->count));
    if (line.line && !*line.label)
        line.label = keep(work, format_text("line%d", line.line));
    list->cases = append(list->cases, list->count, sizeof(sweep_case));
    list->cases[list->count++] =
        (sweep_case){option->query, line.problem, line.class_name, line.label};
    option->uses++;
}

static bool blames_layout(const verdict *cause) {
    return strstr(cause->text, "layout") != NULL;
}

// A layout of another rank explains less than any other complaint.
static void note_cause(verdict *cause) {
    if (blames_layout(cause))
        *cause = (verdict){0};
    reject(cause, "%s", km_last_error());
}

// Adds the problem under each choice of the family that can read it, or under the least used.
// Gives the best status that any had.
static km_status add_problem(expansion *work, const char *family, km_problem_line line) {
    const options *chosen = work->chosen;
    if (chosen->with)
        line.problem = keep(work, format_text("%s %s", line.problem, chosen->with));
    choice *turn = NULL, *refuser = NULL;
    // A problem that no variant at all takes is a hole in the catalog, which no turn may hide.
    bool any_variant = !chosen->edges && strcmp(variant_field(chosen->query), "*") == 0;
    work->cause = (verdict){0};
    for (choice *option = work->choices; option < work->choices + work->choice_count; option++) {
        if (strcmp(option->family, family) != 0 ||
            (chosen->rotate && turn && option->uses >= turn->uses))
            continue;
        km_status status = try_plan(chosen, work->device, option->query, line.problem);
        if (status == KM_OK || (status == KM_UNSUPPORTED && any_variant)) {
            turn = option;
            if (!chosen->rotate)
                add_case(work, option, line);
        } else if (status == KM_INVALID) {
            note_cause(&work->cause);
        } else {
            refuser = option;
            work->is_for_other_devices |= strstr(km_last_error(), ": the device lacks ") != NULL;
        }
    }
    if (turn && chosen->rotate)
        add_case(work, turn, line);
    else if (!turn && refuser && !chosen->edges)
        add_case(work, refuser, line);
    return turn ? KM_OK : refuser ? KM_UNSUPPORTED : KM_INVALID;
}

static km_problem_line unlabelled(const char *problem) {
    return (km_problem_line){0, "", "", problem};
}

// Selection sampling: takes --sample of them in order, each as likely as any other.
static bool is_sampled(const options *chosen, uint64_t *state, size_t taken, size_t left) {
    return !chosen->sample || next_random(state) % left + taken < (size_t)chosen->sample;
}

static void add_file(expansion *work) {
    const options *chosen = work->chosen;
    uint64_t state = (uint64_t)chosen->seed;
    int last = 0;
    for (size_t i = 0, taken = 0; i < chosen->line_count; i++) {
        if (!is_sampled(chosen, &state, taken, chosen->line_count - i))
            continue;
        taken++;
        last = chosen->lines[i].line;
        if (add_problem(work, "", chosen->lines[i]) == KM_INVALID && !chosen->skip_invalid)
            die(EXIT_BAD_INPUT, "%s:%d: %s", chosen->file, last, work->cause.text);
    }
    if (work->list.count == 0)
        die(EXIT_BAD_INPUT, "the query can take no line; the last is %s:%d: %s", chosen->file, last,
            work->cause.text);
}

// Gives whether the variant takes it. An edge that nothing can read is more likely a slip than
// meant for another type, so it is reported. One of another rank, or with added keys, is not.
static bool add_edge(expansion *work, const char *family, const char *edge) {
    km_status status = add_problem(work, family, unlabelled(edge));
    if (status == KM_INVALID && !work->chosen->with && !blames_layout(&work->cause))
        fprintf(stderr, "kernmill: skipped the edge '%s' of %s: %s\n", edge, family,
                work->cause.text);
    return status == KM_OK;
}

// A sample is topped up from the other edges until the variant has taken one.
static void add_edges(expansion *work, const choice *first) {
    size_t count = 0, taken = 0;
    while (first->edges[count])
        count++;
    uint64_t state = (uint64_t)work->chosen->seed + work->list.count;
    work->is_for_other_devices = false;
    for (int pass = 0; pass < 2 && !taken; pass++)
        for (size_t i = 0; i < count && !(pass && taken); i++)
            if (pass || is_sampled(work->chosen, &state, taken, count - i))
                taken += add_edge(work, first->family, first->edges[i]);
    // With added keys they are other problems, which a variant is free to refuse.
    if (!taken && count > 0 && !work->is_for_other_devices && !work->chosen->with)
        add_word(&work->list.idle_variants, first->family);
}

static void add_all_edges(expansion *work) {
    word_list families = {0};
    for (const choice *each = work->choices; each < work->choices + work->choice_count; each++)
        if (!has_word(&families, each->family)) {
            add_word(&families, each->family);
            add_edges(work, each);
        }
    free((void *)families.words);
}

// A misspelt alternative would otherwise go untested in silence. It is no error, since one query
// may serve catalogs of several sizes.
static void report_idle_alternatives(const options *chosen) {
    int field = 0;
    for (const char *at = chosen->query; *at;) {
        int size = (int)strcspn(at, ",/");
        if (at[size] == ',' || (at > chosen->query && at[-1] == ',')) {
            char *alone = format_text("%.*s%.*s", field, "////", size, at);
            if (km_catalog_list(chosen->catalog, alone, NULL, NULL) != KM_OK)
                fprintf(stderr, "kernmill: skipped part of the query: %s\n", km_last_error());
            free(alone);
        }
        field += at[size] == '/';
        at += size + (at[size] != '\0');
    }
}

case_list list_cases(const options *chosen, km_device *device) {
    expansion work = {.chosen = chosen, .device = device};
    require(km_catalog_list(chosen->catalog, chosen->query, add_choice, &work));
    if (work.choice_count == 0)
        die(EXIT_BAD_INPUT, "'%s' matches nothing on the target %s; name its target", chosen->query,
            km_target_name(km_device_describe(device)->target));
    report_idle_alternatives(chosen);
    if (chosen->rotate)
        shuffle_choices(&work);
    if (chosen->edges)
        add_all_edges(&work);
    else if (chosen->file)
        add_file(&work);
    else if (add_problem(&work, "", unlabelled(chosen->problem)) == KM_INVALID)
        die(EXIT_BAD_INPUT, "%s", work.cause.text);
    free(work.choices);
    return work.list;
}

void free_cases(case_list *list) {
    free(list->cases);
    free((void *)list->idle_variants.words);
    free_words(&list->texts);
}
