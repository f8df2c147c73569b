// Compiled kernels on disk: a file each, named by its key and checked against its own hash.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "device.h"

#define ENTRY_PATTERN "*.kmbin"
#define TEMPORARY_PATTERN "*.kmbin.*.tmp"

typedef struct header {
    km_hash key, contents;
} header;

km_hash km_hash_of(km_span bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.at, bytes.size);
    return (km_hash){{hash.high64, hash.low64}};
}

static bool print_path(char path[KM_MAX_PATH_BYTES], const char *folder, km_hash key) {
    return snprintf(path, KM_MAX_PATH_BYTES, "%s/%016llx%016llx.kmbin", folder,
                    (unsigned long long)key.words[0],
                    (unsigned long long)key.words[1]) < KM_MAX_PATH_BYTES;
}

bool km_cache_read(const char *folder, km_hash key, km_text *binary) {
    char path[KM_MAX_PATH_BYTES];
    km_text file = {0};
    bool found = print_path(path, folder, key) && km_read_file(path, true, &file) == KM_OK &&
                 file.size > sizeof(header);
    if (found) {
        km_span contents = {file.data + sizeof(header), file.size - sizeof(header)};
        header expected = {key, km_hash_of(contents)};
        found = memcmp(file.data, &expected, sizeof expected) == 0;
        if (found) {
            km_text_add(binary, contents);
            km_touch_file(path);
        }
    }
    km_text_free(&file);
    return found && !binary->failed;
}

typedef struct entry {
    const char *path;
    int64_t bytes, modified;
} entry;

typedef struct listing {
    km_arena paths;
    km_text entries;
    int64_t bytes;
} listing;

// Files that a killed writer left count too, and so go in their turn.
static void add_entry(const km_file_entry *file, void *user) {
    listing *all = user;
    km_span name = km_span_of(file->name);
    if (!km_span_matches(name, km_span_of(ENTRY_PATTERN)) &&
        !km_span_matches(name, km_span_of(TEMPORARY_PATTERN)))
        return;
    entry found = {km_arena_copy(&all->paths, file->path, strlen(file->path)), file->bytes,
                   file->modified};
    if (found.path)
        km_text_add(&all->entries, (km_span){(const char *)&found, sizeof found});
    all->bytes += file->bytes;
}

static int by_age(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return (a->modified > b->modified) - (a->modified < b->modified);
}

static void make_room(const char *folder, int64_t allowed_bytes) {
    listing all = {0};
    km_list_folder(folder, add_entry, &all);
    entry *entries = (entry *)all.entries.data;
    size_t count = all.entries.size / sizeof(entry);
    if (all.bytes > allowed_bytes && count > 0) {
        qsort(entries, count, sizeof(entry), by_age);
        for (size_t i = 0; i < count && all.bytes > allowed_bytes; i++) {
            remove(entries[i].path);
            all.bytes -= entries[i].bytes;
        }
    }
    km_text_free(&all.entries);
    km_arena_free(&all.paths);
}

void km_cache_write(const char *folder, km_hash key, km_span binary, int64_t limit_bytes) {
    const header head = {key, km_hash_of(binary)};
    const km_bytes parts[] = {{&head, sizeof head}, {binary.at, binary.size}};
    int64_t bytes = (int64_t)(sizeof head + binary.size);
    char path[KM_MAX_PATH_BYTES];
    if (bytes > limit_bytes || !print_path(path, folder, key))
        return;
    km_make_folders_above(path);
    make_room(folder, limit_bytes - bytes);
    km_replace_file(path, parts, KM_COUNT(parts), KM_PRIVATE_FILE);
}
