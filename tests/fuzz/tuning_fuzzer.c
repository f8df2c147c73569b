// A table that reads must read back as itself.
#include <stdlib.h>
#include <string.h>

#include "plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    km_tuning *tuning, *again;
    km_span text = {(const char *)data, size};
    if (km_span_has(text, '\0') || km_tuning_parse("input", text, &tuning) != KM_OK)
        return 0;
    if (km_tuning_parse("output", km_span_of(km_tuning_text(tuning)), &again) != KM_OK ||
        strcmp(km_tuning_text(tuning), km_tuning_text(again)) != 0)
        abort();
    km_tuning_destroy(again);
    km_tuning_destroy(tuning);
    return 0;
}
