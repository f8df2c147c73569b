// Every variant's edges are valid problems, also where no device at hand runs that variant.
#include "../runtime/support.h"
#include "kernmill_catalog.h"

typedef struct search {
    km_device *device;
    const char *edge;
    bool is_valid;
} search;

static void try_instance(const km_instance *instance, void *user) {
    search *s = user;
    km_plan *plan = NULL;
    s->is_valid = s->is_valid || km_plan_create(&kernmill_catalog, s->device, instance->name,
                                                s->edge, NULL, &plan) != KM_INVALID;
    km_plan_destroy(plan);
}

// Instances share their lists of edges, which need only one look each.
typedef struct lists {
    const char *const *seen[256];
    size_t count;
} lists;

static void check_edges(const km_instance *instance, void *user) {
    lists *all = user;
    for (size_t i = 0; i < all->count; i++)
        if (all->seen[i] == instance->edges)
            return;
    assert_true(all->count < COUNT(all->seen));
    all->seen[all->count++] = instance->edges;
    char query[KM_MAX_NAME_BYTES];
    snprintf(query, sizeof query, "%s/*/*/%s", instance->op, km_target_name(instance->target));
    km_device *device;
    assert_ok(km_device_open_offline(instance->target, NULL, NULL, &device));
    for (const char *const *edge = instance->edges; *edge; edge++) {
        search s = {device, *edge, false};
        assert_ok(km_catalog_list(&kernmill_catalog, query, try_instance, &s));
        if (!s.is_valid)
            fail_msg("%s, '%s': %s", instance->name, *edge, km_last_error());
    }
    km_device_close(device);
}

TEST(some_layout_and_type_can_read_each_edge) {
    lists all = {0};
    assert_ok(km_catalog_list(&kernmill_catalog, "*", check_edges, &all));
    assert_true(all.count > 0);
}

int main(void) {
    return RUN_TESTS(NULL, NULL);
}
