// Reads files, replaces them whole, and lists folders.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): O_CLOEXEC and readlink
#endif
#include "os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

enum { MAX_FILE_BYTES = 256 << 20 };

#ifdef _WIN32
#include <windows.h>

#define OPEN_FLAGS (O_BINARY | O_NOINHERIT)

// The user's profile folder is already closed to others.
static bool is_owned(int file) {
    (void)file;
    return true;
}

static bool flush_file(int file) {
    return _commit(file) == 0;
}

static bool rename_over(const char *from, const char *to) {
    errno = EACCES;
    return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}

static void make_folder(const char *path) {
    mkdir(path);
}

static const char *follow_links(const char *path, char room[KM_MAX_PATH_BYTES]) {
    return _fullpath(room, path, KM_MAX_PATH_BYTES) ? room : path;
}
#else
#define OPEN_FLAGS O_CLOEXEC

static bool is_owned(int file) {
    struct stat facts;
    return fstat(file, &facts) == 0 && facts.st_uid == geteuid() &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

static bool flush_file(int file) {
    return fsync(file) == 0;
}

static bool rename_over(const char *from, const char *to) {
    return rename(from, to) == 0;
}

static void make_folder(const char *path) {
    mkdir(path, 0700);
}

// Unlike realpath, this also finds where a link leads that has no file yet.
static const char *follow_links(const char *path, char room[KM_MAX_PATH_BYTES]) {
    enum { MAX_LINKS = 40 };
    char next[KM_MAX_PATH_BYTES];
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t size = readlink(path, next, sizeof next);
        if (size <= 0)
            return path;
        const char *slash = strrchr(path, '/');
        size_t folder = slash && next[0] != '/' ? (size_t)(slash + 1 - path) : 0;
        if (folder + (size_t)size >= KM_MAX_PATH_BYTES)
            break;
        memmove(room, path, folder);
        memcpy(room + folder, next, (size_t)size);
        room[folder + (size_t)size] = '\0';
        path = room;
    }
    return NULL;
}
#endif

static km_status read_all(int file, const char *path, km_text *bytes) {
    for (char block[16384];;) {
        ssize_t size = read(file, block, sizeof block);
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return KM_REJECT("%s: %s", path, strerror(errno));
        km_text_add(bytes, (km_span){block, (size_t)size});
        if (bytes->size > MAX_FILE_BYTES)
            return KM_REJECT("%s: the file is larger than the limit of 256 MiB", path);
        if (size == 0 || bytes->failed)
            return km_text_status(bytes);
    }
}

km_status km_read_file(const char *path, bool owned, km_text *bytes) {
    int file = open(path, O_RDONLY | OPEN_FLAGS);
    if (file < 0)
        return KM_REJECT("%s: %s", path, strerror(errno));
    km_status status = owned && !is_owned(file) ? KM_REJECT("%s: another user can write it", path)
                                                : read_all(file, path, bytes);
    close(file);
    return status;
}

km_status km_read_text_file(const char *path, km_text *file, km_span *text) {
    if (!path)
        return KM_REJECT("the path is NULL");
    KM_TRY(km_read_file(path, false, file));
    const char *start = km_text_string(file);
    if (strlen(start) != file->size)
        return KM_REJECT("%s: the file is binary or UTF-16; save it as UTF-8 text", path);
    *text = km_span_of(strncmp(start, "\xef\xbb\xbf", 3) == 0 ? start + 3 : start);
    return KM_OK;
}

static bool write_all(int file, const km_bytes parts[], int count) {
    for (const km_bytes *part = parts; part < parts + count; part++)
        for (size_t done = 0; done < part->size;) {
            ssize_t size = write(file, (const char *)part->data + done,
                                 (unsigned)km_min((int64_t)(part->size - done), INT32_MAX));
            if (size < 0 && errno != EINTR)
                return false;
            done += (size_t)km_max(size, 0);
        }
    return true;
}

km_status km_replace_file(const char *path, const km_bytes parts[], int count, km_file_kind kind) {
    static atomic_uint serial;
    char resolved[KM_MAX_PATH_BYTES], temporary[KM_MAX_PATH_BYTES + 64];
    if (!path)
        return KM_REJECT("the path is NULL");
    struct stat old = {.st_mode = S_IFREG | (kind == KM_PRIVATE_FILE ? 0600 : 0666)};
    // Renaming would ask only the folder, and not whether this user may write the file or follow
    // a link to it.
    if (kind != KM_PRIVATE_FILE && (access(path, W_OK) != 0 || stat(path, &old) != 0) &&
        errno != ENOENT)
        return KM_REJECT("cannot write %s: %s", path, strerror(errno));
    if (!S_ISREG(old.st_mode))
        return KM_REJECT("cannot write %s: it is not a plain file", path);
    const char *target = kind == KM_PRIVATE_FILE ? path : follow_links(path, resolved);
    if (!target)
        return KM_REJECT("cannot write %s: its links lead too far", path);
    snprintf(temporary, sizeof temporary, "%s.%ld-%u-%.0f.tmp", target, (long)getpid(), serial++,
             km_microseconds_now());
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | OPEN_FLAGS, old.st_mode & 0777);
    if (file < 0)
        return KM_REJECT("cannot write %s: %s", path, strerror(errno));
    bool written = write_all(file, parts, count) && (kind != KM_PRECIOUS_FILE || flush_file(file));
    if (close(file) == 0 && written && rename_over(temporary, target))
        return KM_OK;
    km_set_error("cannot write %s: %s", path, strerror(errno));
    remove(temporary);
    return KM_DEVICE_FAILED;
}

km_status km_file_replace(const char *path, const km_bytes parts[], int count) {
    return km_replace_file(path, parts, count, KM_PLAIN_FILE);
}

void km_touch_file(const char *path) {
    utime(path, NULL);
}

void km_make_folders_above(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(path);
        *slash = '/';
    }
}

void km_user_cache_folder(km_text *path) {
    static const char *const places[][2] = {{"KERNMILL_CACHE", ""},
                                            {"XDG_CACHE_HOME", "/kernmill"},
                                            {"LOCALAPPDATA", "/kernmill"},
                                            {"HOME", "/.cache/kernmill"}};
    for (int i = 0; i < KM_COUNT(places) && path->size == 0; i++) {
        const char *root = getenv(places[i][0]);
        if (root && root[0])
            km_text_print(path, "%s%s", root, places[i][1]);
    }
}

void km_list_folder(const char *folder, void (*visit)(const km_file_entry *entry, void *user),
                    void *user) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        char path[KM_MAX_PATH_BYTES];
        struct stat facts;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
            visit(&(km_file_entry){entry->d_name, path, facts.st_size, facts.st_mtime}, user);
    }
    closedir(listing);
}
