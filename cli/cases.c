#include "cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor.h"

// One op, layout and type of the query. With --edges, one variant too.
typedef struct choice {
    char *query, *layout;
    char *family; // the choices that take the same problems: "op/variant" with --edges, else ""
    const char *const *edges;
    size_t uses;
} choice;

typedef struct expansion {
    const options *chosen;
    km_device *device;
    choice *choices;
    size_t choice_count;
    case_list list;
    bool is_for_other_devices; // the variant in hand, which is then excused from its edges
} expansion;

static const char *variant_field(const char *query) {
    for (int field = 0; field < 4 && query; field++) {
        query = strchr(query, '/');
        query = query ? query + 1 : NULL;
    }
    return query && *query ? query : "*";
}

static void add_choice(const km_instance *instance, void *user) {
    expansion *work = user;
    if (instance->target != km_device_describe(work->device)->target)
        return;
    bool edges = work->chosen->edges;
    char *query = format_text("%s/%s/%s/%s/%s", instance->op, instance->layout,
                              km_type_name(instance->type), km_target_name(instance->target),
                              edges ? instance->variant : variant_field(work->chosen->query));
    for (size_t i = 0; i < work->choice_count; i++) {
        if (strcmp(work->choices[i].query, query) == 0) {
            free(query);
            return;
        }
    }
    work->choices = append(work->choices, work->choice_count, sizeof(choice));
    work->choices[work->choice_count++] = (choice){
        query, format_text("%s", instance->layout),
        edges ? format_text("%s/%s", instance->op, instance->variant) : format_text("%s", ""),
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

static km_status try_plan(const expansion *work, const choice *option, const char *problem,
                          km_plan **kept) {
    km_plan *plan;
    km_status status = km_plan_create(work->chosen->catalog, work->device, option->query, problem,
                                      &work->chosen->plan, &plan);
    if (status == KM_OK && kept)
        *kept = plan;
    else if (status == KM_OK)
        km_plan_destroy(plan);
    return status;
}

static bool one_in(uint64_t *state, int chances) {
    return next_random(state) % (uint64_t)chances == 0;
}

// Strides with gaps, which may keep rows `aligned` so that the tuned variants see views too. At
// times two outer axes change places in memory, and an input broadcasts along some axes.
static sizes_text random_strides(const km_tensor *tensor, uint64_t *state, bool aligned) {
    int order[KM_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7}, last = tensor->rank - 1;
    if (one_in(state, 4)) {
        int a = (int)(next_random(state) % (uint64_t)last);
        int b = (int)(next_random(state) % (uint64_t)last);
        order[a] = b, order[b] = a;
    }
    bool broadcasts = tensor->role != KM_OUTPUT && one_in(state, 3);
    int64_t strides[KM_MAX_RANK], stride = 1;
    for (int i = last; i >= 0; i--) {
        int axis = order[i];
        strides[axis] = broadcasts && one_in(state, 3) ? 0 : stride;
        stride *= tensor->shape[axis] ? tensor->shape[axis] : 1;
        if (one_in(state, 3) || i == 1)
            stride += aligned ? 16 : 1 + (int64_t)(next_random(state) % 3);
    }
    return join_sizes(strides, tensor->rank);
}

static char *add_views(const expansion *work, const choice *option, char *problem) {
    km_plan *plan;
    if (strstr(problem, ".strides") || try_plan(work, option, problem, &plan) != KM_OK)
        return problem;
    const km_plan_info *info = km_plan_describe(plan);
    uint64_t state = (uint64_t)work->chosen->seed + work->list.count;
    bool aligned = one_in(&state, 2);
    for (int i = 0; i < info->tensor_count; i++) {
        const km_tensor *tensor = &info->tensors[i];
        if (tensor->rank < 2 || one_in(&state, 6))
            continue;
        char *longer = format_text("%s %s.strides=%s", problem, tensor->name,
                                   random_strides(tensor, &state, aligned).text);
        bool takes_view = try_plan(work, option, longer, NULL) != KM_INVALID;
        free(takes_view ? problem : longer);
        problem = takes_view ? longer : problem;
    }
    km_plan_destroy(plan);
    return problem;
}

static void add_case(expansion *work, choice *option, const km_problem_line *line) {
    char *problem = format_text("%s", line->problem);
    case_list *list = &work->list;
    list->cases = append(list->cases, list->count, sizeof(sweep_case));
    list->cases[list->count] =
        (sweep_case){format_text("%s", option->query),
                     work->chosen->views ? add_views(work, option, problem) : problem,
                     format_text("%s", line->class_name),
                     *line->label || !line->line ? format_text("%s", line->label)
                                                 : format_text("line%d", line->line)};
    list->count++;
    option->uses++;
}

// Adds the problem under each choice of the family that can read it, or under the least used.
// Gives the best status that any had; if that is KM_INVALID, `cause` says why.
static km_status add_problem(expansion *work, const char *family, km_problem_line line,
                             char cause[KM_MAX_MESSAGE_BYTES]) {
    const options *chosen = work->chosen;
    char *problem = format_text("%s%s%s", line.problem, chosen->with ? " " : "",
                                chosen->with ? chosen->with : "");
    line.problem = problem;
    choice *turn = NULL, *refuser = NULL;
    // A problem that no variant at all takes is a hole in the catalog, which no turn may hide.
    bool any_variant = !chosen->edges && strcmp(variant_field(chosen->query), "*") == 0;
    bool cause_is_final = false;
    for (choice *option = work->choices; option < work->choices + work->choice_count; option++) {
        if (strcmp(option->family, family) != 0 ||
            (chosen->rotate && turn && option->uses >= turn->uses))
            continue;
        km_status status = try_plan(work, option, problem, NULL);
        if (status == KM_OK || (status == KM_UNSUPPORTED && any_variant)) {
            turn = option;
            if (!chosen->rotate)
                add_case(work, option, &line);
        } else if (status != KM_INVALID) {
            refuser = option;
            work->is_for_other_devices |= strstr(km_last_error(), ": the device lacks ") != NULL;
        } else if (!cause_is_final) {
            // A layout of another rank explains less than any other complaint.
            snprintf(cause, KM_MAX_MESSAGE_BYTES, "%s", km_last_error());
            cause_is_final = !strstr(cause, option->layout) && !strstr(cause, "layout");
        }
    }
    if (turn && chosen->rotate)
        add_case(work, turn, &line);
    else if (!turn && refuser && !chosen->edges)
        add_case(work, refuser, &line);
    free(problem);
    return turn ? KM_OK : refuser ? KM_UNSUPPORTED : KM_INVALID;
}

// Selection sampling: takes --sample of the `total` in order, each as likely as any other.
static bool is_sampled(const options *chosen, uint64_t *state, size_t taken, size_t left) {
    return !chosen->sample || next_random(state) % left + taken < (size_t)chosen->sample;
}

static void add_file(expansion *work) {
    const options *chosen = work->chosen;
    const km_problem_line *lines = chosen->lines;
    size_t count = chosen->line_count;
    uint64_t state = (uint64_t)chosen->seed;
    for (size_t i = 0, taken = 0; i < count; i++) {
        if (!is_sampled(chosen, &state, taken, count - i))
            continue;
        taken++;
        char cause[KM_MAX_MESSAGE_BYTES] = "";
        if (add_problem(work, "", lines[i], cause) == KM_INVALID && !chosen->skip_invalid)
            die(EXIT_BAD_INPUT, "%s:%d: %s", chosen->file, lines[i].line, cause);
    }
}

// A sample is topped up from the other edges until the variant has taken one.
static void add_edges(expansion *work, const choice *first) {
    size_t count = 0, taken = 0;
    while (first->edges && first->edges[count])
        count++;
    uint64_t state = (uint64_t)work->chosen->seed + work->list.count;
    char cause[KM_MAX_MESSAGE_BYTES];
    work->is_for_other_devices = false;
    for (int pass = 0; pass < 2 && !taken; pass++)
        for (size_t i = 0; i < count && !(pass && taken); i++)
            if (pass || is_sampled(work->chosen, &state, taken, count - i))
                taken += add_problem(work, first->family,
                                     (km_problem_line){0, "", "", first->edges[i]}, cause) == KM_OK;
    if (taken || count == 0 || work->is_for_other_devices)
        return;
    case_list *list = &work->list;
    list->idle_variants =
        (char **)append((void *)list->idle_variants, list->idle_count, sizeof(char *));
    list->idle_variants[list->idle_count++] = format_text("%s", first->family);
}

static bool starts_family(const expansion *work, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (strcmp(work->choices[i].family, work->choices[index].family) == 0)
            return false;
    return true;
}

case_list list_cases(const options *chosen, km_device *device) {
    expansion work = {.chosen = chosen, .device = device};
    require(km_catalog_list(chosen->catalog, chosen->query, add_choice, &work));
    if (work.choice_count == 0)
        die(EXIT_BAD_INPUT, "'%s' matches nothing on the target %s; name its target", chosen->query,
            km_target_name(km_device_describe(device)->target));
    if (chosen->rotate)
        shuffle_choices(&work);
    char cause[KM_MAX_MESSAGE_BYTES] = "";
    if (chosen->file)
        add_file(&work);
    else if (chosen->problem &&
             add_problem(&work, "", (km_problem_line){0, "", "", chosen->problem}, cause) ==
                 KM_INVALID)
        die(EXIT_BAD_INPUT, "%s", cause);
    for (size_t i = 0; i < work.choice_count; i++)
        if (chosen->edges && starts_family(&work, i))
            add_edges(&work, &work.choices[i]);
    for (size_t i = 0; i < work.choice_count; i++) {
        free(work.choices[i].query);
        free(work.choices[i].layout);
        free(work.choices[i].family);
    }
    free(work.choices);
    return work.list;
}

void free_cases(case_list *list) {
    for (sweep_case *each = list->cases; each < list->cases + list->count; each++) {
        free(each->query);
        free(each->problem);
        free(each->class_name);
        free(each->label);
    }
    for (size_t i = 0; i < list->idle_count; i++)
        free(list->idle_variants[i]);
    free(list->cases);
    free((void *)list->idle_variants);
}
