#include "emulator.h"

#include <stdlib.h>
#include <string.h>

enum { KIB = 1024 };

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

chip emulated_chip(void) {
    const char *arch = getenv("KERNMILL_EMULATE"), *units = getenv("KERNMILL_EMULATE_UNITS");
    // With few units, small problems already make persistent blocks loop.
    chip chip = {.arch = arch, .units = units ? (int)strtol(units, NULL, 10) : 4};
    if (arch == NULL)
        return chip;
    size_t unit_kib = starts_with(arch, "gfx950") ? 160 : 64;
    if (starts_with(arch, "sm_")) {
        chip.sm = (int)strtol(arch + 3, NULL, 10);
        unit_kib = chip.sm == 80 ? 164 : chip.sm >= 90 && chip.sm < 120 ? 228 : 100;
    }
    chip.wave = starts_with(arch, "gfx9") ? 64 : 32;
    chip.unit_shared_bytes = unit_kib * KIB;
    chip.block_shared_bytes = chip.unit_shared_bytes - (chip.sm ? KIB : 0);
    return chip;
}
