// The commands that run no kernel: list, devices, explain and source.
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "tensor.h"

static void print_name(const km_instance *instance, void *user) {
    (void)user;
    puts(instance->name);
}

int list_command(const options *chosen) {
    require(
        km_catalog_list(chosen->catalog, chosen->query ? chosen->query : "*", print_name, NULL));
    return EXIT_DONE;
}

static void print_device(const km_device_info *info) {
    printf("%s %d: %s (%s%s%s, %d %s)\n", km_target_name(info->target), info->index, info->name,
           info->is_gpu ? "GPU" : "CPU", *info->arch ? " " : "", info->arch, info->units,
           info->target == KM_C ? "threads" : "units");
}

int devices_command(const options *chosen) {
    (void)chosen;
    for (km_target target = 0; target < KM_TARGET_COUNT; target++) {
        int count = 0;
        if (km_device_count(target, &count) != KM_OK)
            printf("%s: none (%s)\n", km_target_name(target), km_last_error());
        for (int index = 0; index < count; index++) {
            km_device *device;
            if (km_device_open(target, index, NULL, &device) != KM_OK) {
                printf("%s %d: unusable (%s)\n", km_target_name(target), index, km_last_error());
                continue;
            }
            print_device(km_device_describe(device));
            km_device_close(device);
        }
    }
    return EXIT_DONE;
}

static void print_plan(const km_plan_info *info) {
    static const char *const roles[] = {"input", "constant", "output"};
    printf("problem   %s\n", info->problem);
    for (const km_tensor *tensor = info->tensors; tensor < info->tensors + info->tensor_count;
         tensor++) {
        printf("%-9s %-4s %s %s %s", roles[tensor->role], tensor->name, km_type_name(tensor->type),
               tensor->axes, join_sizes(tensor->shape, tensor->rank).text);
        if (!is_dense(tensor))
            printf(", strides %s", join_sizes(tensor->strides, tensor->rank).text);
        printf(", %zu bytes\n", tensor->bytes);
    }
    printf("work      %.4g operations, %.4g bytes\n", info->operations, info->bytes_moved);
    printf("choice    %s %s\n", info->name, info->knobs);
    printf("          estimated %.4g us; steps %d, workspace %zu bytes, packed %zu bytes\n",
           info->estimated_microseconds, info->step_count, info->workspace_bytes,
           info->packed_bytes);
}

// `choice` is NULL where every variant refused.
static void print_rivals(const options *chosen, km_device *device, const km_plan_info *choice) {
    km_candidate *candidates;
    size_t count;
    require(km_plan_candidates(chosen->catalog, device, chosen->query, chosen->problem,
                               &chosen->plan, chosen->settings ? chosen->settings : 1, &candidates,
                               &count));
    for (const km_candidate *rival = candidates; rival < candidates + count; rival++) {
        const char *variant = strrchr(rival->name, '/') + 1;
        if (*rival->refusal)
            printf("refused   %s: %s\n", variant, rival->refusal);
        else if (!choice || strcmp(rival->name, choice->name) != 0 ||
                 strcmp(rival->knobs, choice->knobs) != 0)
            printf("lost      %s%s%s: estimated %.4g us\n", variant, *rival->knobs ? " " : "",
                   rival->knobs, rival->estimated_microseconds);
    }
    km_free(candidates);
}

int explain_command(const options *chosen) {
    km_device *device = open_device(chosen);
    km_plan *plan;
    km_status status = km_plan_create(chosen->catalog, device, chosen->query, chosen->problem,
                                      &chosen->plan, &plan);
    if (status == KM_UNSUPPORTED) {
        print_rivals(chosen, device, NULL);
        die(EXIT_BAD_INPUT, "no matching variant runs this problem");
    }
    require(status);
    const km_plan_info *info = km_plan_describe(plan);
    print_device(km_device_describe(device));
    print_plan(info);
    if (info->tuning_note)
        printf("tuning    %s\n", info->tuning_note);
    else if (chosen->tuning_file && !km_tuning_has(chosen->plan.tuning, plan))
        printf("tuning    %s has no entry for this device, name and problem\n",
               chosen->tuning_file);
    print_rivals(chosen, device, info);
    km_plan_destroy(plan);
    km_device_close(device);
    return EXIT_DONE;
}

int source_command(const options *chosen) {
    km_device *device;
    if (chosen->arch || chosen->device != KM_DEFAULT_DEVICE) {
        device = open_device(chosen);
    } else {
        km_target target;
        require(km_query_target(chosen->catalog, chosen->query, &target));
        if (km_device_open(target, KM_DEFAULT_DEVICE, NULL, &device) != KM_OK)
            require(km_device_open_offline(target, NULL, NULL, &device));
    }
    km_plan *plan = create_plan(chosen, device);
    char *source;
    require(km_plan_source(plan, &source));
    fputs(source, stdout);
    km_free(source);
    km_plan_destroy(plan);
    km_device_close(device);
    return EXIT_DONE;
}
