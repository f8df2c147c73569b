// Allocations that are released together.
#include <stdlib.h>
#include <string.h>

#include "base.h"

enum { ALIGNMENT = 64, BLOCK_BYTES = 8192 };

struct km_arena_block {
    struct km_arena_block *previous;
};

void *km_arena_take(km_arena *arena, size_t bytes) {
    bytes = (size_t)km_round_up(km_max((int64_t)bytes, 1), ALIGNMENT);
    if (bytes > arena->left) {
        size_t room = bytes + BLOCK_BYTES;
        struct km_arena_block *block = malloc(sizeof *block + ALIGNMENT + room);
        if (!block)
            return NULL;
        block->previous = arena->blocks;
        char *start = (char *)(block + 1);
        *arena = (km_arena){block, start + -(uintptr_t)start % ALIGNMENT, room};
    }
    void *memory = memset(arena->next, 0, bytes);
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *km_arena_copy(km_arena *arena, const void *data, size_t bytes) {
    void *copy = km_arena_take(arena, bytes + 1);
    return copy && bytes > 0 ? memcpy(copy, data, bytes) : copy;
}

void km_arena_free(km_arena *arena) {
    for (struct km_arena_block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (km_arena){0};
}
