#include <stdio.h>
#include <stdlib.h>

#include "my_kernels.h"

int main(void) {
    float x[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, w[4] = {1, 1, 1, 1}, y[4] = {0};
    km_device *cpu = NULL;
    km_plan *plan = NULL;
    if (km_device_open(KM_C, KM_DEFAULT_DEVICE, NULL, &cpu) ||
        km_plan_create(&my_kernels, cpu, "conv_fwd", "c=1 k=1 in=3x3 filter=2", NULL, &plan) ||
        km_plan_prepare(plan))
        return fprintf(stderr, "%s\n", km_last_error()), 1;
    km_buffer workspace = {malloc(km_plan_describe(plan)->workspace_bytes), 0};
    km_status status = km_plan_run(plan, (km_buffer[]){{x, 0}, {w, 0}, {y, 0}}, workspace, NULL);
    printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    free(workspace.memory);
    km_plan_destroy(plan);
    km_device_close(cpu);
    return status != KM_OK;
}
