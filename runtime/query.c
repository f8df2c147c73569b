// The one query matcher, for the generator, plans and programs.
#include "query.h"

#include <stdio.h>

static const char *const field_names[KM_FIELD_COUNT] = {"op", "layout", "type", "target",
                                                        "variant"};

km_status km_query_parse(const char *text, km_query *query) {
    *query = (km_query){0};
    km_span whole = km_span_of(text), rest = whole, field;
    if (whole.size > KM_MAX_PROBLEM_BYTES)
        return KM_REJECT("the query is longer than the limit of %d bytes", KM_MAX_PROBLEM_BYTES);
    for (int i = 0; km_split(&rest, '/', &field); i++) {
        if (i == KM_FIELD_COUNT)
            return KM_REJECT("query '%.*s' has more fields than op/layout/type/target/variant",
                             KM_SPAN(whole));
        query->fields[i] = km_trim(field);
    }
    return KM_OK;
}

static bool field_takes(km_span field, km_span name) {
    if (field.size == 0)
        return true;
    for (km_span pattern; km_split(&field, ',', &pattern);)
        if (km_span_matches(name, km_trim(pattern)))
            return true;
    return false;
}

bool km_query_takes(const km_query *query, km_field field, const char *name) {
    return field_takes(query->fields[field], km_span_of(name));
}

static bool takes_layout(const km_query *query, const km_layout *layout) {
    km_span aliases = km_span_of(layout->aliases);
    for (km_span alias; km_split(&aliases, ',', &alias);)
        if (alias.size > 0 && field_takes(query->fields[KM_LAYOUT_FIELD], alias))
            return true;
    return km_query_takes(query, KM_LAYOUT_FIELD, layout->name);
}

static bool takes_variant(const km_query *query, const km_variant *variant) {
    return km_query_takes(query, KM_TARGET_FIELD, km_target_name(variant->target)) &&
           km_query_takes(query, KM_VARIANT_FIELD, variant->name);
}

// A bit for each type that the query takes in this layout.
static unsigned matching_types(const km_query *query, const km_op *op, int layout) {
    if (!takes_layout(query, &op->layouts[layout]))
        return 0;
    unsigned types = 0;
    for (const km_variant *variant = op->variants; variant < op->variants + op->variant_count;
         variant++)
        if ((variant->types[layout] & ~types) && takes_variant(query, variant))
            types |= variant->types[layout];
    for (km_type type = 0; type < KM_TYPE_COUNT; type++)
        if (!km_query_takes(query, KM_TYPE_FIELD, km_type_name(type)))
            types &= ~(1U << type);
    return types;
}

static bool takes_op(const km_query *query, const km_op *op) {
    if (km_query_takes(query, KM_OP_FIELD, op->name))
        for (int layout = 0; layout < op->layout_count; layout++)
            if (matching_types(query, op, layout))
                return true;
    return false;
}

bool km_query_takes_job(const km_query *query, const km_job *job) {
    return km_query_takes(query, KM_OP_FIELD, job->op->name) && takes_layout(query, job->layout) &&
           km_query_takes(query, KM_TYPE_FIELD, km_type_name(job->type)) &&
           km_query_takes(query, KM_TARGET_FIELD, km_target_name(job->device->target));
}

bool km_query_takes_variant(const km_query *query, const km_job *job, const km_variant *variant) {
    return variant->target == job->device->target &&
           (variant->types[job->layout - job->op->layouts] >> job->type & 1) &&
           km_query_takes(query, KM_VARIANT_FIELD, variant->name);
}

// ---- Walking instances

typedef struct visitor {
    void (*visit)(const km_instance *instance, void *user);
    void *user;
    int count;
} visitor;

static void visit_instance(visitor *to, const km_op *op, const km_layout *layout, km_type type,
                           const km_variant *variant) {
    static const char *const no_edges[] = {NULL};
    char name[KM_MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s/%s/%s/%s/%s", op->name, layout->name, km_type_name(type),
             km_target_name(variant->target), variant->name);
    km_instance instance = {.name = name,
                            .op = op->name,
                            .layout = layout->name,
                            .variant = variant->name,
                            .type = type,
                            .target = variant->target,
                            .rank = layout->rank,
                            .summary = variant->summary,
                            .edges = variant->edges ? variant->edges : no_edges};
    to->count++;
    if (to->visit)
        to->visit(&instance, to->user);
}

static void walk_op(const km_query *query, const km_op *op, visitor *to) {
    for (int layout = 0; layout < op->layout_count; layout++) {
        unsigned types = matching_types(query, op, layout);
        for (km_type type = 0; types >> type; type++)
            for (int i = 0; i < op->variant_count; i++)
                if (((types & op->variants[i].types[layout]) >> type & 1) &&
                    takes_variant(query, &op->variants[i]))
                    visit_instance(to, op, &op->layouts[layout], type, &op->variants[i]);
    }
}

static int walk(const km_catalog *catalog, const km_query *query, visitor to) {
    for (int i = 0; i < catalog->op_count; i++)
        if (km_query_takes(query, KM_OP_FIELD, catalog->ops[i].name))
            walk_op(query, &catalog->ops[i], &to);
    return to.count;
}

// ---- Saying what is wrong

typedef struct values {
    km_field field;
    int rank; // of the layouts to count, or 0 for all
    km_choices names;
} values;

static void add_value(const km_instance *instance, void *user) {
    values *found = user;
    const char *fields[KM_FIELD_COUNT] = {instance->op, instance->layout,
                                          km_type_name(instance->type),
                                          km_target_name(instance->target), instance->variant};
    if (!found->rank || !instance->rank || instance->rank == found->rank)
        km_choices_add(&found->names, fields[found->field]);
}

static km_choices values_of(const km_catalog *catalog, const km_query *query, km_field field,
                            int rank) {
    values found = {.field = field, .rank = rank};
    walk(catalog, query, (visitor){add_value, &found, 0});
    return found.names;
}

static km_choices aliases_of(const km_catalog *catalog, const km_choices *layouts) {
    km_choices aliases = {0};
    km_span listed = km_span_of(layouts->text);
    for (const km_op *op = catalog->ops; op < catalog->ops + catalog->op_count; op++)
        for (const km_layout *layout = op->layouts; layout < op->layouts + op->layout_count;
             layout++)
            if (km_span_of(layout->aliases).size && field_takes(listed, km_span_of(layout->name)))
                for (km_span rest = km_span_of(layout->aliases), alias;
                     km_split(&rest, ',', &alias);) {
                    char name[KM_MAX_NAME_BYTES];
                    snprintf(name, sizeof name, "%.*s", KM_SPAN(alias));
                    km_choices_add(&aliases, name);
                }
    return aliases;
}

// Blames the first field that leaves nothing of what the fields before it match.
static km_status reject_query(const km_catalog *catalog, const km_query *query) {
    km_query before = {0};
    for (km_field field = 0; field < KM_FIELD_COUNT; field++) {
        km_choices valid = values_of(catalog, &before, field, 0), aliases = {0};
        before.fields[field] = query->fields[field];
        if (valid.count == 0 || walk(catalog, &before, (visitor){0}) > 0)
            continue;
        if (field == KM_LAYOUT_FIELD)
            aliases = aliases_of(catalog, &valid);
        return KM_REJECT("no %s matches '%.*s'; valid %ss: %s%s%s", field_names[field],
                         KM_SPAN(query->fields[field]), field_names[field], valid.text,
                         aliases.count ? "; aliases: " : "", aliases.text);
    }
    return KM_REJECT("the catalog is empty");
}

static km_status reject_several(const km_catalog *catalog, const km_query *query, km_field field,
                                int rank) {
    km_choices found = values_of(catalog, query, field, rank);
    return KM_REJECT("the query must leave one %s, but leaves %s", field_names[field], found.text);
}

static km_status reject_rank(const km_job *job, const km_query *query, int rank) {
    km_query any_layout = *query;
    any_layout.fields[KM_LAYOUT_FIELD] = (km_span){0};
    km_choices valid = values_of(job->catalog, &any_layout, KM_LAYOUT_FIELD, rank);
    km_choices given = values_of(job->catalog, query, KM_LAYOUT_FIELD, 0);
    return KM_REJECT("'%s' has rank %d, which layout %s does not take; layouts of that rank: %s",
                     job->op->keys[job->op->rank_key].name, rank, given.text,
                     valid.count ? valid.text : "none");
}

static km_status check_catalog(const km_catalog *catalog) {
    if (!catalog)
        return KM_REJECT("the catalog is NULL");
    if (catalog->interface_version != KM_TEMPLATE_INTERFACE)
        return KM_REJECT("the catalog has template interface %d, but this library has %d; "
                         "generate it again",
                         catalog->interface_version, KM_TEMPLATE_INTERFACE);
    return KM_OK;
}

// ---- What callers ask

km_status km_catalog_list(const km_catalog *catalog, const char *query,
                          void (*visit)(const km_instance *instance, void *user), void *user) {
    km_query parsed;
    KM_TRY(check_catalog(catalog));
    KM_TRY(km_query_parse(query, &parsed));
    return walk(catalog, &parsed, (visitor){visit, user, 0}) ? KM_OK
                                                             : reject_query(catalog, &parsed);
}

static void add_target(const km_instance *instance, void *user) {
    *(unsigned *)user |= 1U << instance->target;
}

km_status km_query_target(const km_catalog *catalog, const char *query, km_target *target) {
    unsigned targets = 0;
    KM_TRY(km_catalog_list(catalog, query, add_target, &targets));
    for (*target = KM_C; *target < KM_TARGET_COUNT; ++*target)
        if (targets == 1U << *target || (targets & 1U << KM_C))
            return KM_OK;
    return KM_REJECT("the query must leave one target, but leaves hip, opencl");
}

km_status km_query_choose_op(km_query *query, km_job *job) {
    const km_catalog *catalog = job->catalog;
    const char *target = km_target_name(job->device->target);
    KM_TRY(check_catalog(catalog));
    if (!km_query_takes(query, KM_TARGET_FIELD, target))
        return walk(catalog, query, (visitor){0}) == 0
                   ? reject_query(catalog, query)
                   : KM_REJECT("the query's target is '%.*s', but the device's is %s",
                               KM_SPAN(query->fields[KM_TARGET_FIELD]), target);
    query->fields[KM_TARGET_FIELD] = km_span_of(target);
    job->op = NULL;
    for (const km_op *op = catalog->ops; op < catalog->ops + catalog->op_count; op++) {
        if (!takes_op(query, op))
            continue;
        if (job->op)
            return reject_several(catalog, query, KM_OP_FIELD, 0);
        job->op = op;
    }
    return job->op ? KM_OK : reject_query(catalog, query);
}

km_status km_query_choose_layout(const km_query *query, int rank, km_job *job) {
    const km_op *op = job->op;
    unsigned types = 0;
    for (int i = 0; i < op->layout_count; i++) {
        bool fits = !rank || !op->layouts[i].rank || op->layouts[i].rank == rank;
        unsigned here = fits ? matching_types(query, op, i) : 0;
        if (here && types)
            return reject_several(job->catalog, query, KM_LAYOUT_FIELD, rank);
        if (here) {
            types = here;
            job->layout = &op->layouts[i];
        }
    }
    if (!types)
        return reject_rank(job, query, rank);
    for (job->type = 0; job->type < KM_TYPE_COUNT; job->type++)
        if (types == 1U << job->type)
            return KM_OK;
    return reject_several(job->catalog, query, KM_TYPE_FIELD, rank);
}
