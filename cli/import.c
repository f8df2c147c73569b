// The import command: finds the layers in a text and prints them as problems.
#include "import.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define SEPARATORS ";&|" // of a shell's commands

typedef struct importer {
    FILE *out;
    verdict outcome;
    benchdnn_state benchdnn;
    int line;
    word_list seen;
} importer;

// A label is one word that cannot be taken for a key, a comment or a formula.
static void print_label(const importer *work, const char *name) {
    name = name ? name : "";
    if (!isalnum((unsigned char)*name))
        fprintf(work->out, "line%d", work->line);
    for (; *name; name++)
        fputc(isalnum((unsigned char)*name) || strchr("._-:*/+", *name) ? *name : '_', work->out);
}

static void print_layer(importer *work, const layer *found) {
    if (found->rank == 0 || !is_valid_layer(found, &work->outcome))
        return;
    const char *class_name = found->directions == FORWARD           ? "conv_fwd"
                             : found->directions == BACKWARD_DATA   ? "conv_bwd_data"
                             : found->directions == BACKWARD_WEIGHT ? "conv_bwd_weight"
                                                                    : "conv";
    char *problem = layer_problem(found), *key = format_text("%s %s", class_name, problem);
    if (has_word(&work->seen, key)) {
        free(key);
    } else {
        add_word(&work->seen, key);
        fprintf(work->out, "%s ", class_name);
        print_label(work, found->name);
        fprintf(work->out, " %s\n", problem);
    }
    free(problem);
}

// Adds the word at `text` without its quotes and backslashes, and gives what follows it.
static const char *add_shell_word(const char *text, word_list *words) {
    const char *end = text;
    for (bool quoted = false; *end && (quoted || !strchr(BLANKS SEPARATORS, *end)); end++)
        quoted ^= *end == '"';
    char *word = allocate((size_t)(end - text) + 1, 1);
    add_word(words, word);
    for (; text < end; text++)
        if (!strchr("\"'\\", *text))
            *word++ = *text;
    return end;
}

// Adds the words of the first command and then NULL. Gives the next command, or NULL.
static const char *split_command(const char *text, word_list *words) {
    while (text += strspn(text, BLANKS), *text && !strchr("#" SEPARATORS, *text))
        text = add_shell_word(text, words);
    add_word(words, NULL);
    return *text && *text != '#' ? text + 1 : NULL;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static void import_words(importer *work, const char *const words[]) {
    for (const char *const *word = words; *word && !*work->outcome.text; word++) {
        layer found = {0};
        bool read = false;
        if (strcasestr(*word, "MIOpenDriver") && word[1] && starts_with(word[1], "conv"))
            read = read_miopen(word + 2, &found, &work->outcome);
        else if (starts_with(*word, "grouped_conv_") && word[1] && isdigit((unsigned char)*word[1]))
            read = read_ck_profiler(*word, word + 1, &found, &work->outcome);
        else if (is_descriptor(*word) && !work->benchdnn.is_other_driver)
            read = read_descriptor(*word, &work->benchdnn, &found, &work->outcome);
        else
            read_benchdnn_option(*word, &work->benchdnn);
        if (read)
            print_layer(work, &found);
    }
}

static void import_line(importer *work, char *line) {
    char *verbose = strcasestr(line, "dnn_verbose,");
    if ((verbose = verbose ? verbose : strcasestr(line, "dnnl_verbose,"))) {
        layer found = {0};
        if (read_onednn_verbose(verbose, &found, &work->outcome))
            print_layer(work, &found);
        return;
    }
    for (const char *command = line; command;) {
        word_list words = {0};
        command = split_command(command, &words);
        import_words(work, words.words);
        free_words(&words);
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
    free_words(&work.seen);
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
