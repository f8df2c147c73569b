// Tuning tables. In memory a table is the text of its file, always sorted and evenly spaced.
// A comment has a line of its own, and moves with the entry below it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"

#define VERSION_LINE "kernmill tuning 1"
#define COLUMNS "name | problem | device | variant | knobs | microseconds"
#define HEAD VERSION_LINE "\n# " COLUMNS "\n"

enum { NAME, PROBLEM, DEVICE, VARIANT, KNOBS, MICROSECONDS, COLUMN_COUNT, KEY_COLUMNS = VARIANT };

struct km_tuning {
    km_text text;
};

const char *km_tuning_text(const km_tuning *tuning) {
    return tuning->text.data;
}

km_status km_tuning_create(km_tuning **tuning) {
    *tuning = calloc(1, sizeof **tuning);
    if (*tuning)
        km_text_add(&(*tuning)->text, km_span_of(HEAD));
    if (*tuning && !(*tuning)->text.failed)
        return KM_OK;
    km_tuning_destroy(*tuning);
    *tuning = NULL;
    return KM_OUT_OF_MEMORY();
}

void km_tuning_destroy(km_tuning *tuning) {
    if (tuning)
        km_text_free(&tuning->text);
    free(tuning);
}

static bool split_columns(km_span line, km_span columns[COLUMN_COUNT]) {
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (!km_split(&line, '|', &columns[i]))
            return false;
        columns[i] = km_trim(columns[i]);
    }
    return !line.at;
}

// ---- Adding

static const char *last_line(const km_text *table) {
    const char *at = table->data + table->size - 1;
    while (at[-1] != '\n')
        at--;
    return at;
}

static size_t after_line(const km_text *table, size_t at) {
    return at + strcspn(table->data + at, "\n") + 1;
}

// Where an entry with this key goes: over the one that has it, or else above the comments of the
// next. Gives the size of what it replaces.
static size_t find_place(const km_text *table, km_span key, size_t *place) {
    const char *last = last_line(table);
    *place = *last != '#' && strncmp(last, key.at, key.size) < 0 ? table->size : strlen(HEAD);
    for (size_t at = *place; at < table->size; at = after_line(table, at)) {
        if (table->data[at] == '#')
            continue;
        int order = strncmp(table->data + at, key.at, key.size);
        if (order > 0)
            break;
        *place = order < 0 ? after_line(table, at) : at;
        if (order == 0)
            return after_line(table, at) - at;
    }
    return 0;
}

static km_status insert(km_text *table, km_span lines, km_span key) {
    size_t at, replaced = find_place(table, key, &at), old_size = table->size;
    if (!km_text_grow(table, lines.size)) {
        table->failed = false; // it still holds what it did
        return KM_OUT_OF_MEMORY();
    }
    memmove(table->data + at + lines.size, table->data + at + replaced, old_size - at - replaced);
    memcpy(table->data + at, lines.at, lines.size);
    table->size -= replaced;
    table->data[table->size] = '\0';
    return KM_OK;
}

// `lines` holds the entry's comments, and is freed.
static km_status add_entry(km_tuning *tuning, km_text *lines, const km_span columns[COLUMN_COUNT]) {
    size_t key_start = lines->size, key_size = 0;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        for (km_span rest = columns[i], word; km_next_word(&rest, &word);) {
            km_text_add(lines, word);
            km_text_add(lines, km_span_of(i + 1 < COLUMN_COUNT ? " " : ""));
        }
        km_text_add(lines, km_span_of(i + 1 < COLUMN_COUNT ? "| " : "\n"));
        if (i + 1 == KEY_COLUMNS)
            key_size = lines->size - key_start;
    }
    km_status status = lines->failed ? KM_OUT_OF_MEMORY()
                                     : insert(&tuning->text, (km_span){lines->data, lines->size},
                                              (km_span){lines->data + key_start, key_size});
    km_text_free(lines);
    return status;
}

// ---- A plan's key

typedef struct key {
    char name[KM_MAX_NAME_BYTES], device[192];
} key;

// A device's name is its maker's text, so it loses what would break a line apart.
static key key_of(const km_plan *plan) {
    key made;
    km_print_name(&plan->job, NULL, made.name);
    made.name[strlen(made.name) - 1] = '\0';
    const km_device *device = plan->device;
    size_t size = 0;
    for (const char *at = device->name; *at; at++) {
        bool blank = (unsigned char)*at <= ' ' || *at == '|' || *at == '#';
        if (!blank || (size > 0 && made.device[size - 1] != ' '))
            made.device[size++] = (char)(blank ? ' ' : *at);
    }
    size -= size > 0 && made.device[size - 1] == ' ';
    snprintf(made.device + size, sizeof made.device - size, device->arch[0] ? " (%s)" : "%s",
             device->arch);
    return made;
}

// An offline device stands for every card of its architecture.
static bool is_device(const km_plan *plan, const key *wanted, km_span device) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "*(%s)", plan->device->arch);
    return km_span_is(device, wanted->device) ||
           (plan->device->offline && km_span_matches(device, km_span_of(pattern)));
}

bool km_tuning_find(const char *table, const km_plan *plan, km_tuned *found) {
    if (!table || !plan->info.problem[0])
        return false;
    key wanted = key_of(plan);
    for (const char *at = table; (at = strstr(at, plan->info.problem));) {
        while (at > table && at[-1] != '\n')
            at--;
        km_span line = {at, strcspn(at, "\n")}, columns[COLUMN_COUNT];
        at += line.size;
        if (split_columns(line, columns) && km_span_is(columns[NAME], wanted.name) &&
            km_span_is(columns[PROBLEM], plan->info.problem) &&
            is_device(plan, &wanted, columns[DEVICE])) {
            *found = (km_tuned){columns[VARIANT], columns[KNOBS]};
            return true;
        }
    }
    return false;
}

bool km_tuning_has(const km_tuning *tuning, const km_plan *plan) {
    km_tuned found;
    return tuning && km_tuning_find(tuning->text.data, plan, &found);
}

km_status km_tuning_record(km_tuning *tuning, const km_plan *plan, double microseconds) {
    if (!(microseconds >= 0 && microseconds < 1e15))
        return KM_REJECT("%g microseconds is not a measured time", microseconds);
    key made = key_of(plan);
    long long hundredths = (long long)(100 * microseconds + 0.5);
    char time[32];
    snprintf(time, sizeof time, "%lld.%02lld", hundredths / 100, hundredths % 100);
    return add_entry(tuning, &(km_text){0},
                     (km_span[]){km_span_of(made.name), km_span_of(plan->info.problem),
                                 km_span_of(made.device),
                                 km_span_of(plan->steps.setting.variant->name),
                                 km_span_of(plan->knobs), km_span_of(time)});
}

// ---- Files

static km_status check_version(km_span line) {
    km_span rest = line, expected = km_span_of(VERSION_LINE), word, wanted;
    while (km_next_word(&rest, &word) + km_next_word(&expected, &wanted) > 0)
        if (!km_span_equals(word, wanted))
            return KM_REJECT("expected '" VERSION_LINE "', not '%.*s'", KM_SPAN(line));
    return KM_OK;
}

static km_status read_entry(km_tuning *tuning, km_text *comments, km_span line) {
    km_span columns[COLUMN_COUNT];
    double microseconds;
    if (!split_columns(line, columns) || !columns[NAME].size || !columns[VARIANT].size)
        return KM_REJECT("expected " COLUMNS);
    if (!km_parse_real(columns[MICROSECONDS], &microseconds))
        return KM_REJECT("'%.*s' is not a time in microseconds", KM_SPAN(columns[MICROSECONDS]));
    return add_entry(tuning, comments, columns);
}

static void keep_comment(km_text *comments, km_span comment) {
    if (!comment.at || km_span_is(km_trim(comment), COLUMNS))
        return;
    km_text_add(comments, km_span_of("#"));
    km_text_add(comments, comment);
    km_text_add(comments, km_span_of("\n"));
}

static km_status read_lines(km_tuning *tuning, const char *path, km_span text, km_text *comments) {
    bool has_version = false;
    km_span comment, line = {0};
    for (int number = 1; km_next_line(&text, &comment); number++) {
        km_split(&comment, '#', &line);
        keep_comment(comments, comment);
        line = km_trim(line);
        if (line.size == 0)
            continue;
        km_status status = has_version ? read_entry(tuning, comments, line) : check_version(line);
        if (status != KM_OK)
            return KM_FAIL(status, "%s:%d: %s", path, number, km_last_error());
        has_version = true;
    }
    km_text_add(&tuning->text, (km_span){comments->data, comments->size});
    return comments->failed || tuning->text.failed ? KM_OUT_OF_MEMORY() : KM_OK;
}

km_status km_tuning_parse(const char *path, km_span text, km_tuning **tuning) {
    KM_TRY(km_tuning_create(tuning));
    km_text comments = {0};
    km_status status = read_lines(*tuning, path, text, &comments);
    km_text_free(&comments);
    if (status != KM_OK) {
        km_tuning_destroy(*tuning);
        *tuning = NULL;
    }
    return status;
}

km_status km_tuning_read(const char *path, km_tuning **tuning) {
    *tuning = NULL;
    km_text file = {0};
    km_span text;
    km_status status = km_read_text_file(path, &file, &text);
    if (status == KM_OK)
        status = km_tuning_parse(path, text, tuning);
    km_text_free(&file);
    return status;
}

km_status km_tuning_write(const km_tuning *tuning, const char *path) {
    const km_bytes text = {tuning->text.data, tuning->text.size};
    return km_replace_file(path, &text, 1, KM_PRECIOUS_FILE);
}
