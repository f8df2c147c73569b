// Queries: names with wildcards, alternatives and aliases.
#ifndef KM_QUERY_H
#define KM_QUERY_H

#include "base.h"

typedef enum km_field {
    KM_OP_FIELD,
    KM_LAYOUT_FIELD,
    KM_TYPE_FIELD,
    KM_TARGET_FIELD,
    KM_VARIANT_FIELD,
    KM_FIELD_COUNT,
} km_field;

typedef struct km_query {
    km_span fields[KM_FIELD_COUNT]; // an empty one matches anything
} km_query;

km_status km_query_parse(const char *text, km_query *query);
bool km_query_takes(const km_query *query, km_field field, const char *name);
// Whether the query takes the job's op, layout, type and target.
bool km_query_takes_job(const km_query *query, const km_job *job);
// Whether this variant exists for the job's layout, type and target, and the query takes it.
bool km_query_takes_variant(const km_query *query, const km_job *job, const km_variant *variant);

// These narrow a query to what a plan needs. The first reads the job's catalog and device, and sets
// its op; the second sets its layout and type for a problem of this rank (0 where it has none).
km_status km_query_choose_op(km_query *query, km_job *job);
km_status km_query_choose_layout(const km_query *query, int rank, km_job *job);

#endif
