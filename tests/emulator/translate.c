// What macros cannot do to HIP source: inline PTX becomes calls, and shared arrays become the
// emulator's. Lines keep their numbers.
#include "emulator.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERANDS = 160 };

typedef struct span {
    const char *start, *end;
} span;

typedef struct statement {
    span text, operands[MAX_OPERANDS];
    int count, outputs;
} statement;

// Unrolling and inlining by force only make the host's compiler slow.
static const struct {
    const char *from, *to;
} replacements[] = {
    {"__shared__", ""},       {"__attribute__((shared))", "extern"},
    {"#pragma unroll", "//"}, {"_Pragma(\"unroll\")", ""},
    {"_Pragma(#text)", ""},   {"always_inline", "unused"},
};

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// The end of the string, the parenthesized group or the character that starts here.
static const char *skip_item(const char *at) {
    if (*at == '"')
        for (at++; *at != '"' && *at != '\0'; at++)
            at += *at == '\\';
    else if (*at == '(')
        for (at++; *at != ')' && *at != '\0';)
            at = skip_item(at);
    return at + (*at != '\0');
}

// Reads `text : outputs : inputs : clobbers` and returns what follows the closing parenthesis.
static const char *parse_statement(const char *at, statement *parsed) {
    parsed->text.start = at;
    while (*at != ':' && *at != ')' && *at != '\0')
        at = skip_item(at);
    parsed->text.end = at;
    for (int colons = 0; *at != ')' && *at != '\0'; at = skip_item(at)) {
        colons += *at == ':';
        if (*at == '(' && parsed->count < MAX_OPERANDS) {
            parsed->operands[parsed->count++] = (span){at, skip_item(at)};
            parsed->outputs += colons == 1;
        }
    }
    return skip_item(at);
}

static void write_on_one_line(FILE *out, span text) {
    for (const char *at = text.start; at < text.end; at++)
        if (*at != '\n' && !(at[0] == '\\' && at[1] == '\n'))
            fputc(*at, out);
}

static const char *translate_statement(FILE *out, const char *start) {
    statement parsed = {0};
    const char *end = parse_statement(start, &parsed);
    fputs("EMULATED_PTX(", out);
    write_on_one_line(out, parsed.text);
    fputs(",", out);
    for (int i = 0; i < parsed.count; i++) {
        // An output that is only written may hold no value yet.
        const char *constraint = parsed.operands[i].start;
        while (i < parsed.outputs && *constraint != '=' && *constraint != '+')
            constraint--;
        fputs(*constraint == '=' ? " EMULATED_IN(0" : " EMULATED_IN(", out);
        if (*constraint != '=')
            write_on_one_line(out, parsed.operands[i]);
        fputs(")", out);
    }
    fputs(",", out);
    for (int i = 0; i < parsed.outputs; i++) {
        fprintf(out, " EMULATED_OUT(%d, ", i);
        write_on_one_line(out, parsed.operands[i]);
        fputs(")", out);
    }
    fputs(")", out);
    for (const char *at = start; at < end; at++)
        if (*at == '\n')
            fputs("\\\n", out);
    return end;
}

// Writes the translation of what starts here, and returns its end.
static const char *translate_next(FILE *out, const char *at) {
    const char *rest;
    if ((rest = after(at, "KM_ASM(")) || (rest = after(at, "KM_ASM_ORDERED(")))
        if (!after(rest, "..."))
            return translate_statement(out, rest);
    for (size_t i = 0; i < COUNT(replacements); i++)
        if ((rest = after(at, replacements[i].from))) {
            fputs(replacements[i].to, out);
            return rest;
        }
    do
        fputc(*at, out);
    while (isalnum((unsigned char)*at++) && isalnum((unsigned char)*at));
    return at;
}

char *translate(const char *source) {
    char *translated = NULL;
    size_t bytes;
    FILE *out = open_memstream(&translated, &bytes);
    if (out == NULL)
        abort();
    while (*source != '\0')
        source = translate_next(out, source);
    fclose(out);
    return translated;
}
