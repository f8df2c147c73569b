// Problem files: a problem a line, after an optional class and label.
#include <stdlib.h>
#include <string.h>

#include "os.h"

// The words of one line. Each part is empty where the line lacks it.
typedef struct parts {
    km_span class_name, label, problem;
} parts;

static km_status split_line(km_span line, parts *found) {
    km_span rest = {0}, word;
    km_split(&line, '#', &rest);
    *found = (parts){0};
    while (km_next_word(&rest, &word)) {
        bool is_key = km_span_has(word, '=');
        if (is_key && !found->problem.size) {
            found->problem = (km_span){word.at, word.size + rest.size};
        } else if (!is_key && (found->problem.size || found->class_name.size)) {
            return KM_REJECT("'%.*s' is not key=value; a line is [class] [label] key=value...",
                             KM_SPAN(word));
        } else if (!is_key) {
            found->class_name = found->label;
            found->label = word;
        }
    }
    if (found->label.size && !found->problem.size)
        return KM_REJECT("no key=value follows '%.*s'", KM_SPAN(found->label));
    if (found->problem.size > KM_MAX_PROBLEM_BYTES)
        return KM_REJECT("the problem is longer than the limit of %d bytes", KM_MAX_PROBLEM_BYTES);
    return KM_OK;
}

// Copies the words with one space between them.
static const char *keep(char **room, km_span words) {
    char *start = *room, *end = start;
    for (km_span word; words.size && km_next_word(&words, &word); end += word.size) {
        if (end > start)
            *end++ = ' ';
        memcpy(end, word.at, word.size);
    }
    *end = '\0';
    *room = end + 1;
    return start;
}

// Counts the problems, and stores them too where `lines` is given.
static km_status scan(const char *path, km_span text, km_problem_line *lines, char *room,
                      size_t *count) {
    *count = 0;
    km_span line;
    for (int number = 1; km_next_line(&text, &line); number++) {
        parts found;
        if (split_line(line, &found) != KM_OK)
            return KM_REJECT("%s:%d: %s", path, number, km_last_error());
        if (found.problem.size && lines)
            lines[*count] = (km_problem_line){number, keep(&room, found.class_name),
                                              keep(&room, found.label), keep(&room, found.problem)};
        *count += found.problem.size > 0;
    }
    return *count ? KM_OK : KM_REJECT("%s: the file holds no problems", path);
}

static km_status parse(const char *path, km_span text, km_problem_line **lines, size_t *count) {
    KM_TRY(scan(path, text, NULL, NULL, count));
    *lines = malloc(*count * (sizeof **lines + 3) + text.size);
    if (!*lines)
        return KM_OUT_OF_MEMORY();
    return scan(path, text, *lines, (char *)(*lines + *count), count);
}

km_status km_problem_file_read(const char *path, km_problem_line **lines, size_t *count) {
    *lines = NULL;
    km_text file = {0};
    km_span text;
    km_status status = km_read_text_file(path, &file, &text);
    if (status == KM_OK)
        status = parse(path, text, lines, count);
    if (status != KM_OK)
        *count = 0;
    km_text_free(&file);
    return status;
}
