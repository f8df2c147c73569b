// The operating system's threads, clock and processor.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): the clock and the cache sizes
#endif
#include "os.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

typedef struct thread_call {
    void (*task)(void *argument, int index);
    void *argument;
    int index;
} thread_call;

#ifdef _WIN32
#include <windows.h>

typedef HANDLE thread_id;

void km_lock(km_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void km_unlock(km_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

static DWORD WINAPI thread_main(void *user) {
    const thread_call *call = user;
    call->task(call->argument, call->index);
    return 0;
}

static bool start_thread(thread_id *thread, thread_call *call) {
    *thread = CreateThread(NULL, 8 << 20, thread_main, call, 0, NULL);
    return *thread != NULL;
}

static void join_thread(thread_id thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void km_before_fork(void (*prepare)(void)) {
    (void)prepare;
}

double km_microseconds_now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return 1e6 * (double)ticks.QuadPart / (double)rate.QuadPart;
}
#else
typedef pthread_t thread_id;

void km_lock(km_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void km_unlock(km_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

static void *thread_main(void *user) {
    const thread_call *call = user;
    call->task(call->argument, call->index);
    return NULL;
}

static bool start_thread(thread_id *thread, thread_call *call) {
    return pthread_create(thread, NULL, thread_main, call) == 0;
}

static void join_thread(thread_id thread) {
    pthread_join(thread, NULL);
}

void km_before_fork(void (*prepare)(void)) {
    pthread_atfork(prepare, NULL, NULL);
}

double km_microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}
#endif

void km_run_concurrently(int count, void (*task)(void *argument, int index), void *argument) {
    thread_call calls[KM_MAX_CONCURRENT];
    thread_id threads[KM_MAX_CONCURRENT];
    int started = 0;
    for (int i = count - 1; i >= 0; i--) {
        calls[i] = (thread_call){task, argument, i};
        if (i > 0 && start_thread(&threads[started], &calls[i]))
            started++;
        else
            task(argument, i);
    }
    while (started > 0)
        join_thread(threads[--started]);
}

void km_describe_processor(km_device_info *info, char *name, size_t name_bytes) {
    (void)info;
#ifdef _SC_LEVEL2_CACHE_SIZE
    long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    info->l1_bytes = l1 > 0 ? (size_t)l1 : info->l1_bytes;
    info->l2_bytes = l2 > 0 ? (size_t)l2 : info->l2_bytes;
#endif
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file) && line[0] != '\n';) {
        km_span value = km_span_of(line), key = {0};
        km_split(&value, ':', &key);
        if (value.at && km_span_is(km_trim(key), "model name"))
            snprintf(name, name_bytes, "%.*s", KM_SPAN(km_trim(value)));
    }
    fclose(file);
}
