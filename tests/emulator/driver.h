// What the doubles of NVIDIA's and AMD's libraries share.
#ifndef DRIVER_H
#define DRIVER_H

#include "emulator.h"

// Both vendors give these the same values.
typedef enum result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    NOT_SUPPORTED = 801,
} result;

#define DEVICE_NAME "kernmill wave emulator"

// Exports a function of this file under a vendor's name.
#define EXPORT_AS(name, function)                                                                  \
    EXPORT __typeof__(function)(name) __attribute__((alias(#function)))

const char *explain(result code);
EXPORT result emulated_hip_properties(char *properties, size_t bytes, size_t arch_at, int device);

// ---- stream.c

typedef struct stream stream;

typedef struct launch {
    const kernel *kernel;
    unsigned grid[3], block[3], dynamic_shared_bytes;
} launch;

// `on` may be NULL for the default stream.
result stream_launch(stream *on, const launch *shape, void *const arguments[]);

#endif
