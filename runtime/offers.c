// The settings that variants offer for a job.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"

static int count_knobs(const km_variant *variant) {
    int count = 0;
    while (variant->knobs && count < KM_MAX_KNOBS && variant->knobs[count])
        count++;
    return count;
}

bool km_could_win(const km_offers *offers, double microseconds) {
    return !offers->keeps_one || offers->count == 0 || microseconds < offers->list[0].microseconds;
}

void km_offer(km_offers *offers, double microseconds, const int knobs[]) {
    if (!km_could_win(offers, microseconds))
        return;
    if (offers->keeps_one)
        offers->count = 0;
    if (offers->count == offers->capacity) {
        size_t capacity = 2 * offers->capacity + 32;
        km_setting *list = realloc(offers->list, capacity * sizeof *list);
        if (!list) {
            offers->failed = true;
            return;
        }
        offers->list = list;
        offers->capacity = capacity;
    }
    km_setting *added = &offers->list[offers->count++];
    *added = (km_setting){offers->variant, isnan(microseconds) ? INFINITY : microseconds, {0}};
    if (knobs)
        memcpy(added->knobs, knobs, (size_t)count_knobs(offers->variant) * sizeof knobs[0]);
}

void km_refuse(km_offers *offers, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(offers->refusal, sizeof offers->refusal, format, arguments);
    va_end(arguments);
}

km_status km_offers_ask(km_offers *offers, const km_job *job, const km_variant *variant) {
    static const char no_reason[] = "no setting fits this problem";
    memcpy(offers->refusal, no_reason, sizeof no_reason);
    offers->variant = variant;
    variant->offer(job, offers);
    return offers->failed ? KM_OUT_OF_MEMORY() : KM_OK;
}

static bool parse_knobs(const km_variant *variant, km_span text, int knobs[]) {
    int count = count_knobs(variant);
    if (count == 0)
        return text.size == 0;
    for (int i = 0; i < count; i++) {
        km_span value, name = {0};
        int64_t number;
        if (!km_split(&text, ',', &value) || !km_split(&value, ':', &name) ||
            !km_span_is(km_trim(name), variant->knobs[i]) ||
            !km_parse_integer(km_trim(value), &number) || number != (int)number)
            return false;
        knobs[i] = (int)number;
    }
    return !text.at;
}

void km_offers_keep_knobs(km_offers *offers, size_t first, km_span knobs) {
    int wanted[KM_MAX_KNOBS] = {0};
    size_t kept = first;
    if (parse_knobs(offers->variant, knobs, wanted))
        for (size_t i = first; i < offers->count && kept == first; i++)
            if (memcmp(offers->list[i].knobs, wanted, sizeof wanted) == 0)
                offers->list[kept++] = offers->list[i];
    if (kept == first && offers->count > first)
        km_refuse(offers, "it does not offer the knobs '%.*s' for this problem", KM_SPAN(knobs));
    offers->count = kept;
}

km_setting km_offers_take_cheapest(km_offers *offers, size_t first) {
    size_t best = first;
    for (size_t i = first + 1; i < offers->count; i++)
        if (offers->list[i].microseconds < offers->list[best].microseconds)
            best = i;
    km_setting cheapest = offers->list[best];
    memmove(offers->list + first + 1, offers->list + first, (best - first) * sizeof cheapest);
    return offers->list[first] = cheapest;
}

void km_print_knobs(const km_setting *setting, char text[KM_MAX_NAME_BYTES]) {
    text[0] = '\0';
    for (int i = 0, size = 0; i < count_knobs(setting->variant) && size < KM_MAX_NAME_BYTES; i++)
        size += snprintf(text + size, (size_t)(KM_MAX_NAME_BYTES - size), "%s%s:%d", i ? "," : "",
                         setting->variant->knobs[i], setting->knobs[i]);
}

void km_print_name(const km_job *job, const km_variant *variant, char text[KM_MAX_NAME_BYTES]) {
    snprintf(text, KM_MAX_NAME_BYTES, "%s/%s/%s/%s/%s", job->op->name, job->layout->name,
             km_type_name(job->type), km_target_name(job->device->target),
             variant ? variant->name : "");
}
