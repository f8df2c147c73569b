// prepare_offline ARCH QUERY PROBLEM: compiles a plan with hiprtc or NVRTC, as running it would.
#include <stdio.h>

#include "kernmill_catalog.h"

enum { EXIT_SKIPPED = 77 };

int main(int count, char **words) {
    if (count != 4)
        return 2;
    km_device *device = NULL;
    km_plan *plan = NULL;
    km_status status =
        km_device_open_offline(KM_HIP, words[1], &(km_device_options){.no_cache = true}, &device);
    if (status == KM_OK)
        status = km_plan_create(&kernmill_catalog, device, words[2], words[3], NULL, &plan);
    if (status == KM_OK)
        status = km_plan_prepare(plan);
    if (status != KM_OK)
        fprintf(stderr, "%s %s on %s: %s\n", words[2], words[3], words[1], km_last_error());
    km_plan_destroy(plan);
    km_device_close(device);
    return status == KM_NO_DEVICE ? EXIT_SKIPPED : status != KM_OK;
}
