#include <stdlib.h>
#include <string.h>

#include "kernmill_catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *query = calloc(size + 1, 1);
    memcpy(query, data, size);
    km_target target;
    if (km_query_target(&kernmill_catalog, query, &target) != KM_OK &&
        strchr(km_last_error(), '\n'))
        abort();
    free(query);
    return 0;
}
