#define _XOPEN_SOURCE 700
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

#include "device.h"
#include "support.h"

enum { ENTRY_BYTES = 20000, THREE_ENTRIES = 3 * ENTRY_BYTES + 500 };
typedef enum outcome { MISS, HIT, WRONG } outcome;

static km_hash key_of(int number) {
    return (km_hash){{0, (uint64_t)number}};
}

static const char *path_of(const char *folder, int number) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%032x.kmbin", folder, number);
    return path;
}

static void store(const char *folder, int number, int64_t limit) {
    char binary[ENTRY_BYTES];
    memset(binary, number, sizeof binary);
    km_cache_write(folder, key_of(number), (km_span){binary, sizeof binary}, limit);
}

static outcome fetch(const char *folder, int number) {
    km_text binary = {0};
    outcome result = km_cache_read(folder, key_of(number), &binary) ? HIT : MISS;
    for (size_t i = 0; result == HIT && i < ENTRY_BYTES; i++)
        result = binary.size == ENTRY_BYTES && binary.data[i] == number ? HIT : WRONG;
    km_text_free(&binary);
    return result;
}

static void add_bytes(const km_file_entry *entry, void *user) {
    *(int64_t *)user += entry->bytes;
}

static int64_t bytes_in(const char *folder) {
    int64_t bytes = 0;
    km_list_folder(folder, add_bytes, &bytes);
    return bytes;
}

static int wait_for_child(void) {
    int result = -1;
    wait(&result);
    return result;
}

TEST(entries_are_private) {
    struct stat folder, file;
    store("a/b", 1, KM_CACHE_BYTES);
    assert_int_equal(fetch("a/b", 1), HIT);
    assert_int_equal(stat("a/b", &folder) | stat(path_of("a/b", 1), &file), 0);
    assert_int_equal((folder.st_mode | file.st_mode) & 077, 0);
    chmod(path_of("a/b", 1), 0666);
    assert_int_equal(fetch("a/b", 1), MISS);
}

TEST(a_damaged_entry_is_a_miss_and_is_replaced) {
    const long places[] = {0, 20, 32, ENTRY_BYTES + 31};
    for (size_t i = 0; i < COUNT(places); i++) {
        store("damaged", 1, KM_CACHE_BYTES);
        FILE *file = fopen(path_of("damaged", 1), "r+b");
        assert_int_equal(fseek(file, places[i], SEEK_SET), 0);
        fputs("\x7f\x7e", file);
        fclose(file);
        assert_int_equal(fetch("damaged", 1), MISS);
        store("damaged", 1, KM_CACHE_BYTES);
        assert_int_equal(fetch("damaged", 1), HIT);
        assert_int_equal(truncate(path_of("damaged", 1), places[i]), 0);
        assert_int_equal(fetch("damaged", 1), MISS);
    }
    store("damaged", 1, KM_CACHE_BYTES);
    assert_int_equal(
        rename(path_of("damaged", 1), "damaged/00000000000000000000000000000002.kmbin"), 0);
    assert_int_equal(fetch("damaged", 2), MISS);
}

TEST(the_entry_longest_unused_goes_first_and_other_files_stay) {
    for (int i = 1; i <= 3; i++) {
        store("bounded", i, THREE_ENTRIES);
        utime(path_of("bounded", i), &(struct utimbuf){i, i});
    }
    write_file("bounded/notes.txt", "mine");
    utime("bounded/notes.txt", &(struct utimbuf){0, 0});
    assert_int_equal(fetch("bounded", 1), HIT);
    store("bounded", 4, THREE_ENTRIES);
    for (int i = 1; i <= 4; i++)
        assert_int_equal(fetch("bounded", i), i == 2 ? MISS : HIT);
    assert_int_equal(access("bounded/notes.txt", F_OK), 0);
}

TEST(sixteen_processes_at_once) {
    for (int child = 0; child < 16; child++)
        if (fork() == 0) {
            bool wrong = false;
            for (int i = 0; i < 10; i++) {
                store("shared", (child + i) % 5, THREE_ENTRIES);
                wrong |= fetch("shared", i % 5) == WRONG;
            }
            _exit(wrong);
        }
    for (int child = 0; child < 16; child++)
        assert_int_equal(wait_for_child(), 0);
    store("shared", 9, THREE_ENTRIES);
    assert_int_equal(fetch("shared", 9), HIT);
    assert_in_range(bytes_in("shared"), ENTRY_BYTES, THREE_ENTRIES);
}

static bool store_first(void) {
    store("small", 1, KM_CACHE_BYTES);
    return true;
}

TEST(a_full_disk_leaves_nothing) {
    assert_int_equal(run_with_little_room(store_first, ENTRY_BYTES / 2, false), 0);
    assert_int_equal(bytes_in("small"), 0);
}

TEST(a_kill_in_mid_write_keeps_the_old_entry) {
    store_first();
    assert_true(WIFSIGNALED(run_with_little_room(store_first, ENTRY_BYTES / 2, true)));
    assert_int_equal(fetch("small", 1), HIT);
    store("small", 2, ENTRY_BYTES + 100);
    assert_in_range(bytes_in("small"), ENTRY_BYTES, ENTRY_BYTES + 100);
}

// Permissions do not bind root, so there the child becomes another user.
TEST(a_read_only_folder_still_serves) {
    assert_int_equal(mkdir("locked", 0700) | chmod("locked", 0777), 0);
    if (fork() == 0) {
        if (chdir("locked") != 0 || (geteuid() == 0 && setuid(65534) != 0))
            _exit(1);
        store("cache", 1, KM_CACHE_BYTES);
        chmod("cache", 0500);
        store("cache", 2, KM_CACHE_BYTES);
        bool right = fetch("cache", 1) == HIT && fetch("cache", 2) == MISS;
        _exit(chmod("cache", 0700) != 0 || !right);
    }
    assert_int_equal(wait_for_child(), 0);
}

TEST(a_folder_that_cannot_be_written_only_misses) {
    write_file("file", "");
    store("file/cache", 1, KM_CACHE_BYTES);
    assert_int_equal(fetch("file/cache", 1), MISS);
}

int main(void) {
    return RUN_TESTS(set_up, tear_down);
}
