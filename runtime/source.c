// Joins a plan's kernels into one file. Each was written to stand alone, so each is kept from
// seeing the file-scope names of those before it, and any macro that it would not define alike.
#include <stdio.h>
#include <string.h>

#include "plan.h"

static bool is_word_letter(char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
}

static const char *skip_blanks_and_comments(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            return at;
    }
}

// A word, a string, a whole directive, or one other character. Empty at the end.
static km_span next_token(const char **cursor) {
    const char *start = skip_blanks_and_comments(*cursor), *end = start + (*start != '\0');
    if (is_word_letter(*start)) {
        while (is_word_letter(*end))
            end++;
    } else if (*start == '#' || *start == '"') {
        while (*end && *end != (*start == '#' ? '\n' : '"'))
            end += end[0] == '\\' && end[1] ? 2 : 1;
        end += *end != '\0';
    }
    *cursor = end;
    return (km_span){start, (size_t)(end - start)};
}

// What the file so far has made of one word.
typedef struct word {
    struct word *next;
    const char *name;
    const char *directive;   // that defines it as a macro; NULL if none does, empty if several may
    int seen_in, defined_in; // the latest such kernels
} word;

enum { BUCKETS = 1024 };

typedef struct joint {
    km_text file;
    int kernel; // counted from 1
    km_arena arena;
    word *buckets[BUCKETS];
    word lost; // stands in when memory runs out
} joint;

static bool spells(const char *text, km_span span) {
    return strncmp(text, span.at, span.size) == 0 && text[span.size] == '\0';
}

static const char *keep(joint *j, km_span span) {
    const char *copy = km_arena_copy(&j->arena, span.at, span.size);
    j->file.failed |= !copy;
    return copy ? copy : "";
}

static word *find_word(joint *j, km_span name) {
    size_t hash = 0;
    for (size_t i = 0; i < name.size; i++)
        hash = 31 * hash + (unsigned char)name.at[i];
    word **link = &j->buckets[hash % BUCKETS];
    while (*link && !spells((*link)->name, name))
        link = &(*link)->next;
    if (!*link && (*link = km_arena_take(&j->arena, sizeof **link)))
        (*link)->name = keep(j, name);
    j->file.failed |= !*link;
    return *link ? *link : &j->lost;
}

// A macro may stay if the kernel first mentions it to define it alike, under no condition.
static void mention(joint *j, word *known, km_span sure_definition) {
    if (known->seen_in != j->kernel && known->directive &&
        !(sure_definition.size && spells(known->directive, sure_definition))) {
        km_text_print(&j->file, "#undef %s\n", known->name);
        known->directive = NULL;
    }
    known->seen_in = j->kernel;
}

static void define(joint *j, km_span name, km_span directive, bool is_sure) {
    word *known = find_word(j, name);
    mention(j, known, is_sure ? directive : (km_span){0});
    if (!known->directive)
        known->directive = keep(j, directive);
    else if (!spells(known->directive, directive))
        known->directive = "";
    known->defined_in = j->kernel;
}

static void forget_macros(joint *j, const char *source) {
    int depth = 0;
    for (km_span token; (token = next_token(&source)).size;) {
        const char *rest = token.at;
        if (*rest == '#') {
            rest++;
            km_span command = next_token(&rest);
            depth += (strncmp(command.at, "if", 2) == 0) - km_span_is(command, "endif");
            if (km_span_is(command, "define"))
                define(j, next_token(&rest), token, depth == 0);
        }
        for (km_span name; (name = next_token(&rest)).size && name.at < source;)
            if (is_word_letter(name.at[0]))
                mention(j, find_word(j, name), (km_span){0});
    }
}

static void add_number(joint *j, word *known) {
    if (known->defined_in == j->kernel)
        return;
    km_text_print(&j->file, "#define %s %s_%d\n", known->name, known->name, j->kernel);
    known->directive = "", known->defined_in = j->kernel;
}

// A declared name comes just before one of a few marks, outside all brackets or within an enum.
static void number_file_scope_names(joint *j, const char *source) {
    int depth = 0;
    bool in_enum = false, in_value = false;
    for (km_span before = {0}, token; (token = next_token(&source)).size; before = token) {
        char mark = token.at[0];
        bool declares = (depth == 0 || (depth == 1 && in_enum)) && !in_value &&
                        strchr("([{=,;}", mark) && before.size && is_word_letter(before.at[0]);
        if (declares && strncmp(before.at, "__", 2) != 0 &&
            km_choice_index("struct,union,enum,_Static_assert,_Pragma", before) < 0)
            add_number(j, find_word(j, before));
        if (depth == 0 || (depth == 1 && in_enum))
            in_value = mark == '=' || (in_value && !strchr(",;}", mark));
        if (depth == 0)
            in_enum = km_span_is(token, "enum") || (in_enum && !strchr(";(", mark));
        depth += (strchr("([{", mark) != NULL) - (strchr(")]}", mark) != NULL);
    }
}

// OpenCL has no namespaces, so there a later kernel's names get its number.
static void add_isolated(joint *j, const char *source, km_target target) {
    km_text_print(&j->file, "// ---- Kernel %d\n", ++j->kernel);
    forget_macros(j, source);
    if (target == KM_OPENCL && j->kernel > 1)
        number_file_scope_names(j, source);
    if (target == KM_HIP)
        km_text_print(&j->file, "namespace kernel_%d {\n%s\n}\n", j->kernel, source);
    else
        km_text_print(&j->file, "%s\n", source);
}

km_status km_plan_source(const km_plan *plan, char **source) {
    *source = NULL;
    km_target target = plan->device->info.target;
    if (target == KM_C)
        return KM_REJECT("target c is compiled during the build; only hip and opencl plans have "
                         "source");
    KM_TRY(km_plan_add_source((km_plan *)plan));
    km_step *steps[KM_MAX_CONCURRENT];
    int count = km_plan_steps(plan, steps);
    joint j = {.lost.name = ""};
    km_text_print(&j.file, "// %s %s\n// %s\n", plan->name, plan->knobs, plan->info.problem);
    for (int i = 0; i < count; i++) {
        bool repeated = false;
        for (int earlier = 0; earlier < i; earlier++)
            repeated |= strcmp(steps[earlier]->name, steps[i]->name) == 0;
        char name[KM_MAX_NAME_BYTES];
        snprintf(name, sizeof name, repeated ? "%s_%d" : "%s", steps[i]->name, i + 1);
        if (i == plan->steps.count)
            km_text_print(&j.file, "// The rest runs only when a tensor is not aligned.\n");
        km_text kernel = {0};
        km_step_source(steps[i], name, count == 1 ? &j.file : &kernel);
        if (count > 1)
            add_isolated(&j, km_text_string(&kernel), target);
        j.file.failed |= kernel.failed;
        km_text_free(&kernel);
    }
    km_arena_free(&j.arena);
    if (j.file.failed) {
        km_text_free(&j.file);
        return KM_OUT_OF_MEMORY();
    }
    *source = j.file.data;
    return KM_OK;
}
