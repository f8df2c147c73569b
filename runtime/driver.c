// Modules, memory and timing, for NVIDIA and AMD alike.
#include "driver.h"

#include <stdlib.h>

// Both vendors give these the same values.
enum { OUT_OF_MEMORY = 2, NON_BLOCKING_STREAM = 1, THREAD_LOCAL_CAPTURE = 1 };

km_status km_driver_check(const km_driver *driver, int result, const char *action) {
    if (result == 0)
        return KM_OK;
    return KM_FAIL(result == OUT_OF_MEMORY ? KM_NO_MEMORY : KM_DEVICE_FAILED,
                   "could not %s: %s (error %d)", action, driver->explain(result), result);
}

static km_status enter(const km_device *device, intptr_t *previous) {
    return km_driver_check(device->driver, device->driver->enter(device, previous),
                           "select the device");
}

static km_status leave(const km_device *device, intptr_t previous, int result, const char *action) {
    device->driver->leave(device, previous);
    return km_driver_check(device->driver, result, action);
}

km_status km_driver_load(km_device *device, km_span binary, const char *entry, km_module *module) {
    intptr_t previous;
    KM_TRY(enter(device, &previous));
    int result = device->driver->load_module(&module->handle, binary.at);
    if (result == 0)
        result = device->driver->find_function(&module->entry, module->handle, entry);
    else
        module->handle = NULL;
    return leave(device, previous, result, "load a kernel");
}

void km_driver_unload(km_device *device, km_module *module) {
    intptr_t previous;
    if (module->handle && device->driver->enter(device, &previous) == 0) {
        device->driver->unload_module(module->handle);
        device->driver->leave(device, previous);
    }
    module->handle = module->entry = NULL;
}

km_status km_driver_allocate(km_device *device, size_t bytes, void **memory) {
    intptr_t previous;
    KM_TRY(enter(device, &previous));
    return leave(device, previous, device->driver->allocate(memory, bytes), "allocate memory");
}

void km_driver_release(km_device *device, void *memory) {
    intptr_t previous;
    if (device->driver->enter(device, &previous) == 0) {
        device->driver->release(memory);
        device->driver->leave(device, previous);
    }
}

km_status km_driver_copy(km_device *device, km_copy_way way, km_buffer to, km_buffer from,
                         size_t bytes) {
    intptr_t previous;
    KM_TRY(enter(device, &previous));
    int result = device->driver->copy[way]((char *)to.memory + to.offset,
                                           (char *)from.memory + from.offset, bytes);
    if (result == 0)
        result = device->driver->wait_stream(NULL);
    return leave(device, previous, result, "copy memory");
}

km_status km_driver_wait(km_device *device) {
    intptr_t previous;
    KM_TRY(enter(device, &previous));
    return leave(device, previous, device->driver->wait_stream(NULL), "finish the queued work");
}

void km_point_to_arguments(const km_step *step, const km_buffer slots[], km_kernel_arguments *to) {
    int i = 0;
    for (const km_argument *argument = step->arguments; argument; argument = argument->next, i++) {
        to->pointers[i] = argument->data;
        if (argument->kind == KM_BUFFER_ARGUMENT) {
            to->addresses[i] = km_device_address(slots[argument->slot]);
            to->pointers[i] = &to->addresses[i];
        }
    }
}

// ---- Timing

typedef struct timing {
    const km_driver *driver;
    km_enqueue *enqueue;
    void *user;
    void *stream, *graph, *executable;
    void **events;
} timing;

static km_status check(const timing *t, int result) {
    return km_driver_check(t->driver, result, "time the work");
}

static km_status capture(timing *t) {
    KM_TRY(check(t, t->driver->begin_capture(t->stream, THREAD_LOCAL_CAPTURE)));
    km_status status = t->enqueue(t->user, t->stream);
    int result = t->driver->end_capture(t->stream, &t->graph);
    KM_TRY(status);
    KM_TRY(check(t, result));
    return check(t, t->driver->instantiate(&t->executable, t->graph, 0));
}

// All repeats are queued behind one that is not timed, so the device never waits for the host.
static km_status measure(timing *t, int repeats, double microseconds[]) {
    const km_driver *driver = t->driver;
    KM_TRY(check(t, driver->create_stream(&t->stream, NON_BLOCKING_STREAM)));
    if (driver->begin_capture)
        KM_TRY(capture(t));
    for (int i = 0; i <= repeats; i++)
        KM_TRY(check(t, driver->create_event(&t->events[i], 0)));
    for (int i = 0; i <= repeats; i++) {
        KM_TRY(t->executable ? check(t, driver->launch_graph(t->executable, t->stream))
                             : t->enqueue(t->user, t->stream));
        KM_TRY(check(t, driver->record_event(t->events[i], t->stream)));
    }
    KM_TRY(check(t, driver->wait_stream(t->stream)));
    for (int i = 0; i < repeats; i++) {
        float milliseconds;
        KM_TRY(check(t, driver->elapsed(&milliseconds, t->events[i], t->events[i + 1])));
        microseconds[i] = 1e3 * milliseconds;
    }
    return KM_OK;
}

km_status km_driver_time(km_device *device, km_enqueue *enqueue, void *user, int repeats,
                         double microseconds[]) {
    intptr_t previous;
    KM_TRY(enter(device, &previous));
    timing t = {.driver = device->driver, .enqueue = enqueue, .user = user};
    t.events = (void **)calloc((size_t)repeats + 1, sizeof(void *));
    km_status status = t.events ? measure(&t, repeats, microseconds) : KM_OUT_OF_MEMORY();
    for (int i = 0; t.events && i <= repeats && t.events[i]; i++)
        t.driver->destroy_event(t.events[i]);
    if (t.executable)
        t.driver->destroy_executable(t.executable);
    if (t.graph)
        t.driver->destroy_graph(t.graph);
    if (t.stream)
        t.driver->destroy_stream(t.stream);
    free((void *)t.events);
    t.driver->leave(device, previous);
    return status;
}
