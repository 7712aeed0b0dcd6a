#include "scan/text.h"

#include "scan/assembly.h"
#include "scan/conditions.h"
#include "scan/words.h"

#include <string.h>

struct reader {
    struct notes *notes;
    struct lexer lexer;
    struct token token;
    /* Where the present directive starts. */
    const char *line;
    struct conditions *conditions;
    /* The present directive is in a branch that is never compiled. */
    bool skipped;
};

/* For a constant, this compiles to a comparison or two. There are a dozen for each directive. */
static inline __attribute__((always_inline)) bool is(const struct reader *reader, const char *text)
{
    return memcmp(reader->token.text, text, strlen(text) + 1) == 0;
}

static bool next(struct reader *reader)
{
    lexer_next(&reader->lexer, &reader->token);
    return reader->token.kind != TOKEN_END;
}

static void refuse_line(struct reader *reader, enum reason reason)
{
    struct lexer line = reader->lexer;
    lexer_skip_line(&line);
    const char *start = line.in_directive ? reader->line : reader->token.raw.data;
    notes_refuse(reader->notes, reason, span_of(start, (size_t)(line.at - start)));
}

static const char *directive_end(struct lexer lexer)
{
    struct token token;
    do
        lexer_next_notable(&lexer, &token);
    while (token.kind != TOKEN_END);
    return lexer.at;
}

/* A skipped block is cut into ordinary tokens, but an active directive takes some text as it stands. We do
 * not know which applies, so both must end the directive at the same place. */
static void take_verbatim(struct reader *reader, const struct lexer *active)
{
    struct span text = span_of(reader->lexer.at, (size_t)(active->at - reader->lexer.at));
    bool plain = !reader->lexer.dialect;
    for (size_t i = 0; plain && i < text.size; i++)
        plain = !strchr("*\"'\\", text.data[i]) && !(i && text.data[i] == '/' && text.data[i - 1] == '/');
    if (!plain && directive_end(reader->lexer) != directive_end(*active))
        refuse_line(reader, REASON_UNCLEAR_SOURCE);
    reader->lexer = *active;
}

static void read_message(struct reader *reader)
{
    struct lexer active = reader->lexer;
    lexer_skip_line(&active);
    take_verbatim(reader, &active);
}

static void read_name(struct reader *reader, unsigned use)
{
    next(reader);
    struct lexer active = reader->lexer;
    if (is(reader, "<") && lexer_skip_past(&active, '>')) {
        take_verbatim(reader, &active);
    } else if (reader->token.kind != TOKEN_STRING) {
        refuse_line(reader, REASON_MACRO_INCLUDE);
        return;
    }
    struct buffer name = {0};
    reader->notes->used_conditions |= reader->skipped || (use & USE_SURELY && !(use & USE_ALWAYS));
    lexer_spell(&active, span_of(reader->token.raw.data, (size_t)(active.at - reader->token.raw.data)),
                &name);
    if (name.failed)
        notes_refuse(reader->notes, REASON_NO_MEMORY, span_of_text(""));
    else if (name.data[0] != '"' && name.data[0] != '<')
        refuse_line(reader, REASON_UNCLEAR_SOURCE);
    else if (!reader->skipped)
        notes_add_name(reader->notes, span_of(name.data + 1, name.size - 2), use);
    buffer_free(&name);
}

/* False if a macro gives the name: then the rest of the line is still to be read. */
static bool read_include(struct reader *reader, unsigned use)
{
    struct reader ahead = *reader;
    if (next(&ahead) && ahead.token.kind == TOKEN_WORD)
        return false;
    read_name(reader, use);
    return true;
}

static bool follows_word(const struct reader *reader, const char *word)
{
    const char *at = reader->token.raw.data;
    while (at > reader->lexer.start && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    size_t size = strlen(word);
    return (size_t)(at - reader->lexer.start) >= size && memcmp(at - size, word, size) == 0;
}

static void note_string(struct reader *reader)
{
    struct buffer *strings = &reader->notes->strings;
    size_t kept = strings->size;
    lexer_spell(&reader->lexer, reader->token.raw, strings);
    if (!strings->failed)
        assembly_note_string(reader->notes, span_of(strings->data + kept, strings->size - kept));
    for (size_t i = kept; i < strings->size; i++) {
        if (strings->data[i] != '"' && (unsigned char)strings->data[i] > ' ')
            strings->data[kept++] = strings->data[i];
    }
    buffer_truncate(strings, kept);
    /* As in PRAGMA(GCC dependency "file"). */
    if (follows_word(reader, "dependency"))
        refuse_line(reader, REASON_MACRO_INCLUDE);
}

/* Strings can hold assembly, and the operand of _Pragma. Blanks and quotes are gone by now. */
static void check_strings(struct notes *notes)
{
    struct span strings = buffer_span(&notes->strings);
    for (size_t i = 0; i < strings.size; i++)
        notes->strings.data[i] |= strings.data[i] >= 'A' && strings.data[i] <= 'Z' ? 0x20 : 0;
    if (span_contains(strings, ".incbin") || span_contains(strings, ".include\\"))
        notes_refuse(notes, REASON_ASSEMBLER_INCLUDE, span_of_text(".incbin or .include"));
    if (span_contains(strings, "gccdependency") || span_contains(strings, "clangdependency"))
        notes_refuse(notes, REASON_MACRO_INCLUDE, span_of_text("_Pragma(\"GCC dependency\")"));
    notes->ignores_conditions |= span_contains(strings, "pop_macro");
    buffer_truncate(&notes->strings, 0);
}

/* Takes note of any token. True if it is one of the operators that look for a file. */
static bool note_token(struct reader *reader)
{
    const char *text = reader->token.text;
    if (reader->token.kind == TOKEN_PASTE) {
        reader->notes->pastes = true;
    } else if (reader->token.kind == TOKEN_STRING) {
        note_string(reader);
    } else if (text[0] == '.') {
        struct reader ahead = *reader;
        if (next(&ahead) && (is(&ahead, "incbin") || is(&ahead, "INCBIN")))
            refuse_line(reader, REASON_ASSEMBLER_INCLUDE);
    } else if (reader->token.kind == TOKEN_HASH) {
        reader->notes->stringifies = true;
    } else if (is(reader, "asm") || (text[0] == '_' && (is(reader, "__asm") || is(reader, "__asm__")))) {
        assembly_note_keyword(reader->notes, reader->lexer);
    } else if (text[0] == '_') {
        return words_note(reader->notes, text);
    }
    return false;
}

/* Reads the rest of a directive that holds __has_include or its like. Only in a condition, and outside the
 * arguments of macros, is it plain which name that looks for and from which folder. */
static void read_operators(struct reader *reader, bool in_condition)
{
    size_t open_in_call = 0;
    bool after_defined = false, after_word = false;
    while (!reader->notes->result.reason && next(reader)) {
        if (note_token(reader) && !after_defined) {
            if (in_condition && !open_in_call && next(reader) && is(reader, "("))
                read_name(reader, 0);
            else
                refuse_line(reader, REASON_MACRO_INCLUDE);
        }
        if (is(reader, "(") && (open_in_call || (after_word && !after_defined)))
            open_in_call++;
        else if (is(reader, ")") && open_in_call)
            open_in_call--;
        after_defined = is(reader, "defined") || (after_defined && is(reader, "("));
        after_word = reader->token.kind == TOKEN_WORD;
    }
}

static void read_rest(struct reader *reader, bool in_condition)
{
    const char *start = reader->lexer.at;
    do {
        lexer_next_notable(&reader->lexer, &reader->token);
        if (note_token(reader)) {
            reader->lexer.at = start;
            read_operators(reader, in_condition);
            return;
        }
    } while (reader->token.kind != TOKEN_END);
}

/* The name of a macro is not expanded. One that is not in ASCII looks like blanks to the lexer, and then the
 * next token is already part of the body. */
static void skip_macro_name(struct reader *reader)
{
    const char *start = reader->lexer.at;
    next(reader);
    for (const char *at = start; at < reader->token.raw.data; at++) {
        if ((unsigned char)*at >= 0x80 || reader->lexer.escaped_blanks)
            reader->lexer.at = start;
    }
}

static void read_pragma(struct reader *reader)
{
    const char *start = reader->lexer.at;
    next(reader);
    if (is(reader, "mark"))
        read_message(reader);
    else if ((is(reader, "GCC") || is(reader, "clang")) && next(reader) && is(reader, "dependency"))
        read_name(reader, 0);
    else if (reader->token.kind != TOKEN_WORD || reader->token.text[0] == '_')
        reader->lexer.at = start;
}

static void read_directive(struct reader *reader)
{
    unsigned always = reader->conditions->depth ? 0 : USE_ALWAYS;
    enum truth compiled = conditions_truth(reader->conditions, reader->notes);
    unsigned surely = compiled == TRUTH_YES ? USE_SURELY : 0;
    reader->line = reader->token.raw.data;
    reader->lexer.in_directive = true;
    next(reader);
    const char *operand = reader->lexer.at;
    bool defines = is(reader, "define");
    /* The list that the rest of the line goes to, if it is needed later. */
    struct buffer *kept = defines ? &reader->notes->definitions : NULL;
    bool condition = is(reader, "if") || is(reader, "elif");
    /* An #elif is read even though the branch before it is skipped. */
    reader->skipped = compiled == TRUTH_NO && !is(reader, "elif");
    conditions_note(reader->conditions, reader->notes, reader->line, &reader->token, &reader->lexer);
    reader->notes->searches_on |= is(reader, "include_next");

    if (defines || is(reader, "undef") || is(reader, "ifdef") || is(reader, "ifndef") ||
        is(reader, "elifdef") || is(reader, "elifndef"))
        skip_macro_name(reader);
    else if (is(reader, "pragma"))
        read_pragma(reader);
    else if (is(reader, "include") || is(reader, "include_next") || is(reader, "import") ||
             is(reader, "__include_macros"))
        kept = read_include(reader, USE_AS_SOURCE | always | surely) ? NULL : &reader->notes->macro_includes;
    else if (is(reader, "embed"))
        read_name(reader, always);
    else if (is(reader, "error") || is(reader, "warning"))
        read_message(reader);
    else if (note_token(reader))
        refuse_line(reader, REASON_MACRO_INCLUDE);
    read_rest(reader, condition);
    struct line line = {
        {operand, (size_t)(reader->lexer.at - operand)}, reader->lexer.dialect, defines || always};
    if (kept && !defines && reader->skipped)
        reader->notes->used_conditions = true;
    else if (kept)
        buffer_add(kept, &line, sizeof line);
    reader->lexer.in_directive = false;
}

static void read_source(struct reader *reader)
{
    while (!reader->notes->result.reason) {
        lexer_next_notable(&reader->lexer, &reader->token);
        if (reader->token.kind == TOKEN_END)
            return;
        if (reader->token.kind == TOKEN_HASH && lexer_may_start_line(&reader->lexer, &reader->token))
            read_directive(reader);
        else if (note_token(reader))
            refuse_line(reader, REASON_MACRO_INCLUDE);
    }
}

static void read_definition(struct reader *reader)
{
    reader->line = reader->lexer.at;
    reader->lexer.in_directive = true;
    skip_macro_name(reader);
    read_operators(reader, false);
}

static void read_each_way(struct notes *notes, struct span text, void (*read)(struct reader *reader))
{
    unsigned possible = notes_dialects(notes, text);
    buffer_add(&notes->texts, &text, sizeof text);
    for (unsigned dialect = 0; dialect <= possible; dialect++) {
        if (dialect & ~possible)
            continue;
        struct conditions conditions = {0};
        struct reader reader = {
            .notes = notes, .lexer = lexer_open(text, dialect), .conditions = &conditions};
        conditions_begin_text(notes);
        read(&reader);
        check_strings(notes);
        if (reader.lexer.unclear)
            notes_refuse(notes, REASON_UNCLEAR_SOURCE,
                         span_of_text("the end of a comment or of a raw string"));
    }
}

void text_read_source(struct notes *notes, struct span text)
{
    read_each_way(notes, text, read_source);
}

void text_read_definition(struct notes *notes, struct span text)
{
    read_each_way(notes, text, read_definition);
}
