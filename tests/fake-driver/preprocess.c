/* Options and directives. */
#include "code.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r"

enum {
    MAX_FOLDERS = 16,
    MAX_DEPTH = 16
};

struct macro {
    char *name;
    char *value;
    struct macro *next;
};

struct preprocessor {
    struct macro *macros;
    const char *folders[MAX_FOLDERS];
    size_t folder_count;
    const struct header *headers;
    size_t header_count;
    bool warnings_fail;
    unsigned depth;    /* of includes */
    unsigned skipping; /* how many open conditions lie inside the first false one, that one included */
    FILE *out;
    FILE *log;
};

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const char *lookup(const struct preprocessor *state, const char *name)
{
    size_t length = word_length(name);
    for (const struct macro *macro = state->macros; macro; macro = macro->next)
        if (strlen(macro->name) == length && !memcmp(macro->name, name, length))
            return macro->value;
    return NULL;
}

/* Takes "NAME", "NAME=value" or "NAME value". */
static void define(struct preprocessor *state, const char *text)
{
    int length = (int)word_length(text);
    struct macro *macro = allocate(sizeof *macro);
    *macro = (struct macro){format("%.*s", length, text),
                            format("%s", text[length] ? text + length + 1 : "1"), state->macros};
    state->macros = macro;
}

static void expand(struct preprocessor *state, const char *line)
{
    while (*line && strncmp(line, "//", 2) != 0) {
        size_t length = word_length(line);
        const char *value = length ? lookup(state, line) : NULL;
        length = length ? length : 1;
        fwrite(value ? value : line, 1, value ? strlen(value) : length, state->out);
        line += length;
    }
    fputc('\n', state->out);
}

char *read_file(const char *folder, const char *name)
{
    char *path = name[0] == '/' ? format("%s", name) : format("%s/%s", folder, name);
    char *text = NULL;
    FILE *file = fopen(path, "rce");
    free(path);
    if (!file)
        return NULL;
    if (getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = format("%s", "");
    }
    fclose(file);
    return text;
}

/* Embedded headers come first, then each -I, then the working directory. */
static char *find_header(const struct preprocessor *state, const char *name)
{
    char *text = NULL;
    for (size_t i = 0; i < state->header_count; i++)
        if (!strcmp(state->headers[i].name, name))
            return format("%s", state->headers[i].text);
    for (size_t i = 0; !text && i < state->folder_count; i++)
        text = read_file(state->folders[i], name);
    return text ? text : read_file(".", name);
}

static bool process(struct preprocessor *state, char *text);

static bool include(struct preprocessor *state, const char *operand)
{
    const char *value = lookup(state, operand);
    const char *quoted = value ? value : operand;
    const char *start = *quoted ? quoted + 1 : quoted;
    char *name = format("%.*s", (int)strcspn(start, "\">"), start);
    char *text = state->depth < MAX_DEPTH ? find_header(state, name) : NULL;
    if (!text)
        fprintf(state->log, "error: cannot include '%s'\n", name);
    state->depth++;
    bool done = text && process(state, text);
    state->depth--;
    free(text);
    free(name);
    return done;
}

static bool obey(struct preprocessor *state, char *directive)
{
    char *rest;
    const char *verb = strtok_r(directive, BLANKS, &rest);
    if (!verb)
        return true;
    const char *operand = rest + strspn(rest, BLANKS);
    if (!strncmp(verb, "if", 2)) {
        bool defined = lookup(state, operand);
        if (state->skipping || defined != !strcmp(verb, "ifdef"))
            state->skipping++;
    } else if (!strcmp(verb, "else")) {
        if (state->skipping < 2)
            state->skipping = !state->skipping;
    } else if (state->skipping) {
        state->skipping -= !strcmp(verb, "endif");
    } else if (!strcmp(verb, "define")) {
        define(state, operand);
    } else if (!strcmp(verb, "include")) {
        return include(state, operand);
    } else if (!strcmp(verb, "error") || !strcmp(verb, "warning")) {
        fprintf(state->log, "%s: %s\n", verb, operand);
        return verb[0] == 'w' && !state->warnings_fail;
    }
    return true;
}

static bool process(struct preprocessor *state, char *text)
{
    for (char *rest, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, BLANKS);
        if (*line == '#' && !obey(state, line + 1))
            return false;
        if (*line != '#' && !state->skipping)
            expand(state, line);
    }
    return true;
}

/* Cuts the options into words. Without a state it only checks them. */
static bool read_options(struct preprocessor *state, char *options)
{
    for (char *rest, *word = strtok_r(options, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        if (!strncmp(word, "-D", 2) || !strncmp(word, "-I", 2)) {
            const char *operand = word[2] ? word + 2 : strtok_r(NULL, BLANKS, &rest);
            if (!operand)
                return false;
            if (state && word[1] == 'D')
                define(state, operand);
            else if (state && state->folder_count < MAX_FOLDERS)
                state->folders[state->folder_count++] = operand;
        } else if (!strcmp(word, "-Werror")) {
            if (state)
                state->warnings_fail = true;
        } else if (strncmp(word, "-cl-", 4) != 0 && strcmp(word, "-w") != 0 &&
                   strcmp(word, "-create-library") != 0) {
            return false;
        } else if (state) {
            fprintf(state->out, "option %s;\n", word);
        }
    }
    return true;
}

bool options_are_valid(const char *options)
{
    char *words = format("%s", options);
    bool valid = read_options(NULL, words);
    free(words);
    return valid;
}

char *preprocess(const char *source, const char *options, const struct header *headers, size_t header_count,
                 FILE *log)
{
    char *result, *words = format("%s", options), *lines = format("%s", source);
    size_t size;
    struct preprocessor state = {
        .headers = headers, .header_count = header_count, .out = open_memstream(&result, &size), .log = log};
    bool done = read_options(&state, words) && process(&state, lines);
    fclose(state.out);
    for (struct macro *macro = state.macros, *next; macro; macro = next) {
        next = macro->next;
        free(macro->name);
        free(macro->value);
        free(macro);
    }
    free(words);
    free(lines);
    if (done)
        return result;
    free(result);
    return NULL;
}
