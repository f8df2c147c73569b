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

// Adds to a set of names, each with a space on both sides. False where it was there already.
static bool add_name(km_text *names, km_span name) {
    char spaced[128];
    snprintf(spaced, sizeof spaced, " %.*s ", KM_SPAN(name));
    bool is_new = !strstr(km_text_string(names), spaced);
    km_text_print(names, "%s", is_new ? spaced : "");
    return is_new;
}

// Whether the text defines a macro otherwise than by `directive`, which may be empty.
static bool defines_otherwise(const char *text, km_span name, km_span directive) {
    char start[128];
    snprintf(start, sizeof start, "#define %.*s", KM_SPAN(name));
    for (const char *at = text; (at = strstr(at, start)); at++)
        if (!is_word_letter(at[strlen(start)]) &&
            (!directive.size || strncmp(at, directive.at, directive.size) != 0))
            return true;
    return false;
}

// A declared name comes just before one of a few marks, outside all brackets or within an enum.
static void find_file_scope_names(const char *source, km_text *names) {
    const char *const start = source;
    int depth = 0;
    bool in_enum = false, in_value = false;
    for (km_span before = {0}, token; (token = next_token(&source)).size; before = token) {
        char mark = token.at[0];
        bool declares = (depth == 0 || (depth == 1 && in_enum)) && !in_value &&
                        strchr("([{=,;}", mark) && before.size && is_word_letter(before.at[0]);
        if (declares && strncmp(before.at, "__", 2) != 0 &&
            !defines_otherwise(start, before, (km_span){0}) &&
            km_choice_index("struct,union,enum,_Static_assert,_Pragma", before) < 0)
            add_name(names, before);
        if (depth == 0 || (depth == 1 && in_enum))
            in_value = mark == '=' || (in_value && !strchr(",;}", mark));
        if (depth == 0)
            in_enum = km_span_is(token, "enum") || (in_enum && !strchr(";(", mark));
        depth += (strchr("([{", mark) != NULL) - (strchr(")]}", mark) != NULL);
    }
}

// A macro may stay if the source first mentions it to define it alike, under no condition.
static void forget_macros(km_text *file, const char *source) {
    km_text seen = {0};
    int depth = 0;
    for (km_span token; (token = next_token(&source)).size;) {
        const char *rest = token.at + (token.at[0] == '#');
        km_span word = next_token(&rest);
        bool defines = token.at[0] == '#' && km_span_is(word, "define") && depth == 0;
        if (token.at[0] == '#') {
            depth += (strncmp(word.at, "if", 2) == 0) - km_span_is(word, "endif");
            word = next_token(&rest);
        }
        for (; word.size && word.at < source; word = next_token(&rest), defines = false) {
            if (is_word_letter(word.at[0]) && add_name(&seen, word) &&
                defines_otherwise(km_text_string(file), word, defines ? token : (km_span){0}))
                km_text_print(file, "#undef %.*s\n", KM_SPAN(word));
        }
    }
    file->failed |= seen.failed;
    km_text_free(&seen);
}

// OpenCL has no namespaces, so there a later kernel's names get its number.
static void add_isolated(km_text *file, const char *source, int number, km_target target) {
    km_text names = {0};
    km_text_print(file, "// ---- Kernel %d\n", number);
    forget_macros(file, source);
    if (target == KM_OPENCL && number > 1)
        find_file_scope_names(source, &names);
    for (km_span rest = km_span_of(names.data), name; km_next_word(&rest, &name);)
        km_text_print(file, "#define %.*s %.*s_%d\n", KM_SPAN(name), KM_SPAN(name), number);
    if (target == KM_HIP)
        km_text_print(file, "namespace kernel_%d {\n%s\n}\n", number, source);
    else
        km_text_print(file, "%s\n", source);
    file->failed |= names.failed;
    km_text_free(&names);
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
    km_text file = {0};
    km_text_print(&file, "// %s %s\n// %s\n", plan->name, plan->knobs, plan->info.problem);
    for (int i = 0; i < count; i++) {
        bool repeated = false;
        for (int earlier = 0; earlier < i; earlier++)
            repeated |= strcmp(steps[earlier]->name, steps[i]->name) == 0;
        char name[KM_MAX_NAME_BYTES];
        snprintf(name, sizeof name, repeated ? "%s_%d" : "%s", steps[i]->name, i + 1);
        if (i == plan->steps.count)
            km_text_print(&file, "// The rest runs only when a tensor is not aligned.\n");
        km_text kernel = {0};
        km_step_source(steps[i], name, count == 1 ? &file : &kernel);
        if (count > 1)
            add_isolated(&file, km_text_string(&kernel), i + 1, target);
        file.failed |= kernel.failed;
        km_text_free(&kernel);
    }
    if (file.failed) {
        km_text_free(&file);
        return KM_OUT_OF_MEMORY();
    }
    *source = file.data;
    return KM_OK;
}
