// Streams, events and graphs. Work runs as it is queued, unless its stream is capturing.
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_ARGUMENT_BYTES = 4096 };

typedef struct node {
    struct node *next;
    launch shape;
    void *arguments[MAX_ARGUMENT_BYTES / 4];
    uint64_t values[MAX_ARGUMENT_BYTES / 4];
} node;

typedef struct graph {
    node *first, *last;
    int owners;
} graph;

struct stream {
    graph *capture;
};

static bool is_valid(const launch *shape) {
    const kernel *kernel = shape->kernel;
    size_t bytes = 0;
    for (const size_t *size = kernel->argument_bytes; *size != 0; size++)
        bytes += (*size + 3) / 4 * 4;
    return bytes <= MAX_ARGUMENT_BYTES && shape->grid[0] > 0 && shape->block[0] > 0 &&
           shape->grid[1] * shape->grid[2] * shape->block[1] * shape->block[2] == 1 &&
           shape->block[0] <= MAX_THREADS && shape->block[0] <= (unsigned)kernel->max_threads &&
           shape->dynamic_shared_bytes <= kernel->max_dynamic_shared_bytes &&
           shape->dynamic_shared_bytes + kernel->static_shared_bytes <=
               emulated_chip().block_shared_bytes;
}

static result capture(graph *graph, const launch *shape, void *const arguments[]) {
    node *added = calloc(1, sizeof *added);
    if (added == NULL)
        return OUT_OF_MEMORY;
    added->shape = *shape;
    const size_t *bytes = shape->kernel->argument_bytes;
    for (size_t i = 0, at = 0; bytes[i] != 0; at += (bytes[i++] + 7) / 8)
        added->arguments[i] = memcpy(added->values + at, arguments[i], bytes[i]);
    *(graph->last ? &graph->last->next : &graph->first) = added;
    graph->last = added;
    return SUCCESS;
}

result stream_launch(stream *on, const launch *shape, void *const arguments[]) {
    if (!is_valid(shape))
        return INVALID_VALUE;
    if (on != NULL && on->capture != NULL)
        return capture(on->capture, shape, arguments);
    bool finished = run_grid(shape->kernel, shape->grid[0], shape->block[0],
                             shape->dynamic_shared_bytes, arguments);
    return finished ? SUCCESS : ILLEGAL_ADDRESS;
}

static result create_stream(stream **created, unsigned flags) {
    return (*created = calloc(1, sizeof **created)) ? SUCCESS : OUT_OF_MEMORY;
}

static result wait_stream(const stream *on) {
    return on != NULL && on->capture != NULL ? INVALID_VALUE : SUCCESS;
}

static result destroy(void *handle) {
    free(handle);
    return SUCCESS;
}

static result create_event(struct timespec **created, unsigned flags) {
    return (*created = calloc(1, sizeof **created)) ? SUCCESS : OUT_OF_MEMORY;
}

static result record_event(struct timespec *event, const stream *on) {
    clock_gettime(CLOCK_MONOTONIC, event);
    return SUCCESS;
}

static result elapsed(float *milliseconds, const struct timespec *from, const struct timespec *to) {
    *milliseconds =
        (float)(to->tv_sec - from->tv_sec) * 1e3F + (float)(to->tv_nsec - from->tv_nsec) / 1e6F;
    return SUCCESS;
}

EXPORT_AS(cuStreamCreate, create_stream);
EXPORT_AS(hipStreamCreateWithFlags, create_stream);
EXPORT_AS(cuStreamSynchronize, wait_stream);
EXPORT_AS(hipStreamSynchronize, wait_stream);
EXPORT_AS(cuStreamDestroy_v2, destroy);
EXPORT_AS(hipStreamDestroy, destroy);
EXPORT_AS(cuEventCreate, create_event);
EXPORT_AS(hipEventCreateWithFlags, create_event);
EXPORT_AS(cuEventRecord, record_event);
EXPORT_AS(hipEventRecord, record_event);
EXPORT_AS(cuEventElapsedTime, elapsed);
EXPORT_AS(hipEventElapsedTime, elapsed);
EXPORT_AS(cuEventDestroy_v2, destroy);
EXPORT_AS(hipEventDestroy, destroy);

EXPORT result cuStreamBeginCapture_v2(stream *on, int mode) {
    if (on == NULL || on->capture != NULL)
        return INVALID_VALUE;
    return (on->capture = calloc(1, sizeof(graph))) ? SUCCESS : OUT_OF_MEMORY;
}

EXPORT result cuStreamEndCapture(stream *on, graph **captured) {
    if (on == NULL || on->capture == NULL)
        return INVALID_VALUE;
    *captured = on->capture;
    on->capture->owners = 1;
    on->capture = NULL;
    return SUCCESS;
}

EXPORT result cuGraphInstantiateWithFlags(graph **executable, graph *captured, uint64_t flags) {
    captured->owners++;
    *executable = captured;
    return SUCCESS;
}

EXPORT result cuGraphLaunch(const graph *executable, stream *on) {
    result code = SUCCESS;
    for (const node *n = executable->first; n != NULL && code == SUCCESS; n = n->next)
        code = stream_launch(on, &n->shape, n->arguments);
    return code;
}

static result release_graph(graph *graph) {
    if (--graph->owners > 0)
        return SUCCESS;
    for (node *n = graph->first, *next; n != NULL; n = next) {
        next = n->next;
        free(n);
    }
    return destroy(graph);
}

EXPORT_AS(cuGraphDestroy, release_graph);
EXPORT_AS(cuGraphExecDestroy, release_graph);
