#include "ahead.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// How many trials may exist at once, which bounds memory.
enum { WINDOW = 96, TIMED_PER_WORKER = 6 };

struct ahead {
    ahead_setup setup;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t *workers;
    trial window[WINDOW];
    size_t taken, planned, limit; // counts of trials; none is planned past the limit
    int busy;                     // tasks under way
    int next_task; // in the latest planned trial: -1 for its reference, else a candidate
};

// `plan` is NULL if it could not be made.
static void add_candidate(const ahead_setup *setup, trial *fresh, km_plan *plan, const char *name,
                          const char *knobs) {
    if (plan && setup->finished && km_tuning_has(setup->finished, plan)) {
        km_plan_destroy(plan);
        return;
    }
    fresh->candidates = append(fresh->candidates, (size_t)fresh->count, sizeof(candidate));
    candidate *added = &fresh->candidates[fresh->count++];
    *added = (candidate){.plan = plan};
    snprintf(added->name, sizeof added->name, "%s", name);
    snprintf(added->knobs, sizeof added->knobs, "%s", knobs);
    if (!plan)
        reject(&added->outcome, "%s", km_last_error());
    if (!fresh->first_plan)
        fresh->first_plan = plan;
}

static km_plan *plan_or_null(const ahead_setup *setup, const char *query, const char *problem,
                             const char *knobs) {
    km_plan_options settings = setup->chosen->plan;
    settings.knobs = *knobs ? knobs : settings.knobs;
    km_plan *plan;
    km_status status =
        km_plan_create(setup->chosen->catalog, setup->device, query, problem, &settings, &plan);
    return status == KM_OK ? plan : NULL;
}

static void add_choice(const ahead_setup *setup, trial *fresh) {
    km_plan *plan = plan_or_null(setup, fresh->source->query, fresh->source->problem, "");
    if (plan)
        add_candidate(setup, fresh, plan, km_plan_describe(plan)->name,
                      km_plan_describe(plan)->knobs);
    else
        snprintf(fresh->refusal, sizeof fresh->refusal, "%s", km_last_error());
}

static void plan_trial(const ahead_setup *setup, const sweep_case *source, trial *fresh) {
    *fresh = (trial){.source = source};
    const options *chosen = setup->chosen;
    km_candidate *offers = NULL;
    size_t count = 0;
    if (setup->settings && !chosen->knobs)
        km_plan_candidates(chosen->catalog, setup->device, source->query, source->problem,
                           &chosen->plan, setup->settings, &offers, &count);
    if (count == 0 || *offers[0].refusal)
        add_choice(setup, fresh);
    for (size_t i = 0; i < count && !*offers[i].refusal; i++)
        add_candidate(setup, fresh,
                      plan_or_null(setup, offers[i].name, source->problem, offers[i].knobs),
                      offers[i].name, offers[i].knobs);
    km_free(offers);
}

static void do_task(const ahead_setup *setup, trial *owner, int task) {
    if (task < 0 && owner->first_plan)
        make_expectation(setup->chosen, owner->first_plan, setup->budget, &owner->wanted);
    else if (task >= 0 && owner->candidates[task].plan)
        succeeds(&owner->candidates[task].outcome, km_plan_prepare(owner->candidates[task].plan));
}

static bool has_open_task(const ahead *queue) {
    return queue->planned > 0 &&
           queue->next_task < queue->window[(queue->planned - 1) % WINDOW].count;
}

// Does the next task of a trial below `limit`, or waits for news. The lock is held around it.
static void work_or_wait(ahead *queue, size_t limit) {
    if (!has_open_task(queue) && queue->planned < limit && queue->planned < queue->setup.count) {
        plan_trial(&queue->setup, &queue->setup.cases[queue->planned],
                   &queue->window[queue->planned % WINDOW]);
        queue->planned++;
        queue->next_task = -1;
    }
    if (!has_open_task(queue) || queue->planned > limit) {
        pthread_cond_wait(&queue->changed, &queue->lock);
        return;
    }
    trial *owner = &queue->window[(queue->planned - 1) % WINDOW];
    int task = queue->next_task++;
    queue->busy++;
    pthread_mutex_unlock(&queue->lock);
    do_task(&queue->setup, owner, task);
    pthread_mutex_lock(&queue->lock);
    queue->busy--;
    *(task < 0 ? &owner->ready : &owner->candidates[task].ready) = true;
    pthread_cond_broadcast(&queue->changed);
}

static void *work(void *argument) {
    ahead *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->planned < queue->setup.count || has_open_task(queue))
        work_or_wait(queue, queue->limit);
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

ahead *start_ahead(const ahead_setup *setup) {
    ahead *queue = allocate(1, sizeof(ahead));
    queue->setup = *setup;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->workers = allocate((size_t)setup->workers, sizeof(pthread_t));
    for (int i = 0; i < setup->workers; i++)
        if (pthread_create(&queue->workers[i], NULL, work, queue) != 0)
            die(EXIT_FAILED, "cannot start %d threads; lower --jobs", setup->workers);
    return queue;
}

candidate *await_candidate(ahead *queue, trial *current, int index) {
    pthread_mutex_lock(&queue->lock);
    while (!current->candidates[index].ready)
        work_or_wait(queue, queue->taken);
    pthread_mutex_unlock(&queue->lock);
    return &current->candidates[index];
}

static void release_trial(ahead *queue, trial *finished) {
    for (int i = 0; i < finished->count; i++)
        if (await_candidate(queue, finished, i)->plan)
            km_plan_destroy(finished->candidates[i].plan);
    free(finished->candidates);
    free_expectation(&finished->wanted);
}

// Loading a kernel stalls the driver, so timed trials are prepared in batches, between timings.
static void advance_limit(ahead *queue) {
    const ahead_setup *setup = &queue->setup;
    size_t batch = setup->is_timed ? 1 + TIMED_PER_WORKER * (size_t)setup->workers : WINDOW;
    if (!setup->is_timed || queue->taken == queue->limit)
        queue->limit = queue->taken + (batch < WINDOW ? batch : WINDOW);
    if (queue->limit > setup->count)
        queue->limit = setup->count;
    pthread_cond_broadcast(&queue->changed);
    while (setup->is_timed &&
           (queue->planned < queue->limit || has_open_task(queue) || queue->busy))
        work_or_wait(queue, queue->limit);
}

trial *next_trial(ahead *queue) {
    if (queue->taken > 0)
        release_trial(queue, &queue->window[(queue->taken - 1) % WINDOW]);
    pthread_mutex_lock(&queue->lock);
    advance_limit(queue);
    trial *next = NULL;
    if (queue->taken < queue->setup.count) {
        next = &queue->window[queue->taken++ % WINDOW];
        while (queue->planned < queue->taken || !next->ready)
            work_or_wait(queue, queue->taken);
    }
    pthread_mutex_unlock(&queue->lock);
    return next;
}

void finish_ahead(ahead *queue) {
    for (int i = 0; i < queue->setup.workers; i++)
        pthread_join(queue->workers[i], NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue->workers);
    free(queue);
}
