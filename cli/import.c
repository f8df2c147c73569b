// The import command: finds the layers in a text and prints them as problems.
#include "import.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tensor.h"

typedef struct importer {
    FILE *out;
    verdict outcome;
    benchdnn_state benchdnn;
    int line;
    char **seen;
    size_t seen_count;
} importer;

const char *scan_number(const char *text, int64_t *value) {
    if (!isdigit((unsigned char)text[*text == '-']))
        return NULL;
    char *end;
    *value = strtoll(text, &end, 10);
    return *value >= -INT32_MAX && *value <= INT32_MAX ? end : NULL;
}

int64_t filter_span(const layer *found, int axis) {
    return found->dilation[axis] * (found->filter[axis] - 1) + 1;
}

void transpose_roles(layer *found) {
    int64_t c = found->c;
    found->c = found->k;
    found->k = c;
    int way = found->directions;
    found->directions = (way & BACKWARD_WEIGHT) | (way & FORWARD ? BACKWARD_DATA : 0) |
                        (way & BACKWARD_DATA ? FORWARD : 0);
}

static bool is_valid(const layer *found, verdict *outcome) {
    if (found->n < 0 || found->g < 1 || found->c < 1 || found->k < 1)
        return reject(outcome, "the batch, groups and channels must be positive");
    if (found->c % found->g || found->k % found->g)
        return reject(outcome,
                      "%" PRId64 " and %" PRId64 " channels do not divide into %" PRId64 " groups",
                      found->c, found->k, found->g);
    for (int i = 0; i < found->rank; i++) {
        if (found->in[i] < 1 || found->filter[i] < 1 || found->stride[i] < 1 ||
            found->dilation[i] < 1 || found->left[i] < 0)
            return reject(outcome, "a size, stride or dilation is not positive, or a left padding "
                                   "is negative");
        if (found->in[i] > INT32_MAX || llabs(found->right[i]) > INT32_MAX ||
            found->left[i] > INT32_MAX)
            return reject(outcome, "a size or padding is 2^31 or more");
        if (filter_span(found, i) > found->in[i] + found->left[i] + found->right[i])
            return reject(outcome, "the filter is larger than the padded input");
    }
    return true;
}

static char *problem_text(const layer *found) {
    int rank = found->rank;
    bool even = memcmp(found->left, found->right, sizeof(int64_t) * (size_t)rank) == 0;
    return format_text("n=%" PRId64 " g=%" PRId64 " c=%" PRId64 " k=%" PRId64
                       " in=%s filter=%s stride=%s dilation=%s pad=%s%s%s",
                       found->n, found->g, found->c / found->g, found->k / found->g,
                       join_sizes(found->in, rank).text, join_sizes(found->filter, rank).text,
                       join_sizes(found->stride, rank).text, join_sizes(found->dilation, rank).text,
                       join_sizes(found->left, rank).text, even ? "" : ":",
                       even ? "" : join_sizes(found->right, rank).text);
}

// A label is one word that cannot be taken for a key, a comment or a formula.
static void print_label(const importer *work, const char *name) {
    name = name ? name + (*name == '"') : "";
    if (!isalnum((unsigned char)*name))
        fprintf(work->out, "line%d", work->line);
    for (; *name && *name != '"'; name++)
        fputc(isalnum((unsigned char)*name) || strchr("._-:*/+", *name) ? *name : '_', work->out);
}

static void print_layer(importer *work, const layer *found) {
    if (found->rank == 0 || !is_valid(found, &work->outcome))
        return;
    const char *class_name = found->directions == FORWARD           ? "conv_fwd"
                             : found->directions == BACKWARD_DATA   ? "conv_bwd_data"
                             : found->directions == BACKWARD_WEIGHT ? "conv_bwd_weight"
                                                                    : "conv";
    char *problem = problem_text(found), *key = format_text("%s %s", class_name, problem);
    size_t at = 0;
    while (at < work->seen_count && strcmp(work->seen[at], key) != 0)
        at++;
    if (at == work->seen_count) {
        fprintf(work->out, "%s ", class_name);
        print_label(work, found->name);
        fprintf(work->out, " %s\n", problem);
        work->seen = (char **)append((void *)work->seen, work->seen_count, sizeof(char *));
        work->seen[work->seen_count++] = key;
    } else {
        free(key);
    }
    free(problem);
}

// Splits at blanks outside double quotes, up to a comment.
static void split_words(char *line, char *words[MAX_WORDS]) {
    int count = 0;
    while (line += strspn(line, " \t"), *line && *line != '#' && count < MAX_WORDS - 1) {
        words[count++] = line;
        for (bool quoted = false; *line && (quoted || !isblank((unsigned char)*line)); line++)
            quoted ^= *line == '"';
        if (*line)
            *line++ = '\0';
    }
    words[count] = NULL;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static void import_line(importer *work, char *line) {
    layer found = {0};
    char *verbose = strcasestr(line, "dnn_verbose,"), *words[MAX_WORDS];
    if ((verbose = verbose ? verbose : strcasestr(line, "dnnl_verbose,"))) {
        if (read_onednn_verbose(verbose, &found, &work->outcome))
            print_layer(work, &found);
        return;
    }
    split_words(line, words);
    for (char **word = words; *word && !*work->outcome.text; word++) {
        bool read = false;
        if (strcasestr(*word, "MIOpenDriver") && word[1] && starts_with(word[1], "conv"))
            read = read_miopen(word + 2, &found, &work->outcome);
        else if (starts_with(*word, "grouped_conv_") && word[1] && isdigit((unsigned char)*word[1]))
            read = read_ck_profiler(*word, word + 1, &found, &work->outcome);
        else if (is_descriptor(*word))
            read = read_descriptor(*word, &work->benchdnn, &found, &work->outcome);
        else
            read_benchdnn_option(*word, &work->benchdnn);
        if (read)
            print_layer(work, &found);
    }
}

// Ends the line at `text` and gives the next, or NULL. A backslash joins lines, as in a shell.
static char *cut_line(char *text, int *count) {
    for (char *end = text; *(end += strcspn(end, "\r\n"));) {
        size_t length = end[0] == '\r' && end[1] == '\n' ? 2 : 1;
        ++*count;
        if (end == text || end[-1] != '\\') {
            *end = '\0';
            return end + length;
        }
        memset(end - 1, ' ', length + 1);
    }
    return NULL;
}

bool import_text(char *text, FILE *out, verdict *outcome) {
    importer work = {.out = out, .benchdnn = {.directions = FORWARD}};
    int lines = 0;
    text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    for (char *next; text && !*work.outcome.text; text = next) {
        work.line = lines + 1;
        next = cut_line(text, &lines);
        import_line(&work, text);
    }
    for (size_t i = 0; i < work.seen_count; i++)
        free(work.seen[i]);
    free((void *)work.seen);
    return !*work.outcome.text || reject(outcome, "%d: %s", work.line, work.outcome.text);
}

int import_command(const options *chosen) {
    size_t size, printed;
    char *text = (char *)read_file(chosen->query, &size), *problems;
    if (strlen(text) != size)
        die(EXIT_BAD_INPUT, "%s: it is not UTF-8 text", chosen->query);
    FILE *out = open_memstream(&problems, &printed);
    if (!out)
        die(EXIT_FAILED, "out of memory");
    verdict outcome = {0};
    if (!import_text(text, out, &outcome))
        die(EXIT_BAD_INPUT, "%s:%s", chosen->query, outcome.text);
    if (fclose(out) != 0)
        die(EXIT_FAILED, "out of memory");
    if (printed == 0)
        die(EXIT_BAD_INPUT,
            "%s: found no MIOpenDriver conv or ckProfiler grouped_conv command, benchdnn "
            "descriptor or oneDNN verbose convolution",
            chosen->query);
    fputs(problems, stdout);
    free(problems);
    free(text);
    return EXIT_DONE;
}
