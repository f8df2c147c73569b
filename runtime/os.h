// Everything that the runtime asks of the operating system: POSIX, or Windows through MinGW.
#ifndef KM_OS_H
#define KM_OS_H

#include "base.h"

enum { KM_MAX_PATH_BYTES = 4096 };

// ---- Threads

#ifdef _WIN32
typedef void *km_mutex; // an SRWLOCK
#define KM_MUTEX_INIT NULL
#else
#include <pthread.h>
typedef pthread_mutex_t km_mutex;
#define KM_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#endif

void km_lock(km_mutex *mutex);
void km_unlock(km_mutex *mutex);

enum { KM_MAX_CONCURRENT = 2 * KM_MAX_STEPS };
// Calls task(argument, i) for each i below count, each on a thread of its own where one can start.
void km_run_concurrently(int count, void (*task)(void *argument, int index), void *argument);
void km_before_fork(void (*prepare)(void));
double km_microseconds_now(void);
// Fills in the name, clock and cache sizes where the system knows them.
void km_describe_processor(km_device_info *info, char *name, size_t name_bytes);

// ---- Libraries

typedef struct km_symbol {
    const char *name;
    size_t offset; // of its pointer in the caller's table
    bool optional;
} km_symbol;

// Opens the first of `names` that the process already has; else the first that the loader finds;
// else the first in one of `folders`, where "$NAME/rest" reads the environment. Lists end in NULL.
void *km_open_library(const char *const names[], const char *const folders[]);
// Appends what tells one release of a library from another: the size and date of its file.
void km_name_library(void *library, const char *symbol, km_text *name);
km_status km_bind_symbols(void *library, const km_symbol symbols[], int count, void *table);

// ---- Files

// With `owned`, takes only a file that belongs to this user and that no other can write.
km_status km_read_file(const char *path, bool owned, km_text *bytes);
// The text of `file` without its byte-order mark.
km_status km_read_text_file(const char *path, km_text *file, km_span *text);

typedef enum km_file_kind {
    KM_PLAIN_FILE,
    KM_PRECIOUS_FILE, // on the disk before it replaces the old one
    KM_PRIVATE_FILE,  // for this user alone, and never through a link
} km_file_kind;

// As km_file_replace, which goes through a temporary file named PATH.*.tmp.
km_status km_replace_file(const char *path, const km_bytes parts[], int count, km_file_kind kind);
void km_touch_file(const char *path);
// They are for this user alone.
void km_make_folders_above(char *path);
void km_user_cache_folder(km_text *path);

typedef struct km_file_entry {
    const char *name, *path;
    int64_t bytes, modified; // seconds
} km_file_entry;

void km_list_folder(const char *folder, void (*visit)(const km_file_entry *entry, void *user),
                    void *user);

#endif
