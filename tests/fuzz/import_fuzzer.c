#include <stdlib.h>
#include <string.h>

#include "import.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static FILE *sink;
    if (!sink)
        sink = fopen("/dev/null", "w");
    char *text = memcpy(allocate(size + 1, 1), bytes, size);
    import_text(text, sink, &(verdict){0});
    free(text);
    return 0;
}
