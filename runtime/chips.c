// What is typical of each GPU architecture: all that an offline device knows.
#include <stdio.h>
#include <string.h>

#include "device.h"

// The first row whose pattern matches applies. Each stands for a well-known card of its kind.
static const struct chip {
    const char *pattern;
    int units, wave;
    double gigahertz, terabytes_per_second;
    size_t block_shared_kib, unit_shared_kib, l1_kib, l2_mib;
} chips[] = {
    {"sm_80", 108, 32, 1.41, 1.9, 163, 164, 192, 40},
    {"sm_86", 82, 32, 1.70, 0.93, 99, 100, 128, 6},
    {"sm_87", 16, 32, 1.30, 0.2, 163, 164, 192, 4},
    {"sm_8*", 128, 32, 2.52, 1.0, 99, 100, 128, 72},
    {"sm_90", 132, 32, 1.98, 3.35, 227, 228, 256, 50},
    {"sm_10*", 148, 32, 1.96, 7.7, 227, 228, 256, 126},
    {"sm_12*", 170, 32, 2.41, 1.79, 99, 100, 128, 96},
    {"sm_*", 40, 32, 1.5, 0.32, 48, 64, 96, 4},
    {"gfx90a", 104, 64, 1.70, 1.6, 64, 64, 16, 8},
    {"gfx94*", 304, 64, 2.10, 5.3, 64, 64, 32, 32},
    {"gfx95*", 256, 64, 2.40, 8.0, 160, 160, 32, 32},
    {"gfx103*", 40, 32, 2.25, 0.51, 64, 128, 32, 4},
    {"gfx11*", 48, 32, 2.50, 0.96, 64, 128, 64, 6},
    {"gfx12*", 32, 32, 2.97, 0.64, 64, 128, 64, 8},
    {"gfx1*", 20, 32, 1.8, 0.45, 64, 128, 32, 4},
    {"gfx*", 60, 64, 1.5, 0.48, 64, 64, 16, 4},
    {"", 16, 0, 1.0, 0.1, 32, 32, 16, 1},
};

// Drops what follows the chip's own name: ":xnack-" on AMD, the "a" of "sm_90a" on NVIDIA.
static bool take_arch(km_device *device, const char *arch) {
    char *name = device->arch;
    snprintf(name, sizeof device->arch, "%.*s", (int)strcspn(arch, ":"), arch);
    for (char *at = name; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    bool nvidia = strncmp(name, "sm_", 3) == 0, amd = strncmp(name, "gfx", 3) == 0;
    device->info.vendor = nvidia ? KM_NVIDIA : amd ? KM_AMD : KM_OTHER_VENDOR;
    if (!nvidia && !amd)
        return !arch[0];
    size_t digits = strspn(name + 3, nvidia ? "0123456789" : "0123456789abcdef");
    char *rest = name + 3 + digits;
    if (nvidia && strcmp(rest, "a") == 0)
        *rest = '\0';
    return digits >= (nvidia ? 2U : 3U) && digits <= 4 && !*rest;
}

km_status km_describe_chip(km_device *device, const char *arch) {
    if (!take_arch(device, arch))
        return KM_REJECT("unknown architecture '%.*s'; expected sm_NN or gfxNNN, such as sm_80, "
                         "sm_90, sm_120, gfx90a, gfx942, gfx950, gfx1030, gfx1100 or gfx1201",
                         KM_SPAN(km_span_of(arch)));
    const struct chip *chip = chips;
    while (!km_span_matches(km_span_of(device->arch), km_span_of(chip->pattern)))
        chip++;
    km_device_info *info = &device->info;
    info->is_gpu = true;
    info->units = chip->units;
    info->wave = chip->wave;
    info->max_threads = info->target == KM_HIP || info->vendor == KM_NVIDIA ? 1024 : 256;
    info->gigahertz = chip->gigahertz;
    info->bytes_per_second = chip->terabytes_per_second * 1e12;
    info->block_shared_bytes = chip->block_shared_kib << 10;
    if (info->target == KM_OPENCL && info->vendor == KM_NVIDIA)
        info->block_shared_bytes = 48 << 10;
    info->unit_shared_bytes = chip->unit_shared_kib << 10;
    info->l1_bytes = chip->l1_kib << 10;
    info->l2_bytes = chip->l2_mib << 20;
    info->image_buffer_pixels = info->target == KM_OPENCL ? 1 << 27 : 0;
    return KM_OK;
}
