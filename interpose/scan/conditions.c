#include "scan/conditions.h"

#include "scan/words.h"

#include <string.h>

/* Limits on parentheses, and on the definitions that are remembered. Past them, the answer is "maybe". */
#define NESTING_LIMIT 6
#define DEFINED_LIMIT 256

/* Lists of macros are buffers of these, padded with zeros. */
struct name {
    char text[TOKEN_TEXT_SIZE];
};

struct parser {
    struct notes *notes;
    struct lexer lexer;
    struct token token;
    /* It met something that it does not know. A macro could stand for operators, so nothing is certain. */
    bool lost;
};

static enum truth least(enum truth a, enum truth b)
{
    return a < b ? a : b;
}

static enum truth greatest(enum truth a, enum truth b)
{
    return a > b ? a : b;
}

static enum truth opposite(enum truth value)
{
    return TRUTH_YES - value;
}

static struct name name_of(const struct token *token)
{
    struct name name = {{0}};
    memcpy(name.text, token->text, strlen(token->text));
    return name;
}

static bool list_has(const struct buffer *list, const struct name *name)
{
    for (size_t at = 0; at < list->size; at += sizeof *name) {
        if (memcmp(list->data + at, name, sizeof *name) == 0)
            return true;
    }
    return false;
}

static bool has_word(const char *words, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = words; at && (at = strstr(at, word)); at++) {
        if ((at == words || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    }
    return false;
}

static enum truth is_predefined(const struct notes *notes, const char *word)
{
    return *word != '_'                           ? TRUTH_MAYBE
           : has_word(notes->macros.always, word) ? TRUTH_YES
           : has_word(notes->macros.never, word)  ? TRUTH_NO
                                                  : TRUTH_MAYBE;
}

/* The lexer takes characters beyond ASCII for blanks, though they may be part of a word. */
static bool is_plain(const char *from, const struct lexer *lexer)
{
    for (const char *at = from; at <= lexer->at && at < lexer->end; at++) {
        if ((unsigned char)*at >= 0x80)
            return false;
    }
    return !lexer->escaped_blanks && (lexer->at == lexer->end || (*lexer->at != '\\' && *lexer->at != '?'));
}

static void advance(struct parser *parser)
{
    const char *from = parser->lexer.at;
    lexer_next(&parser->lexer, &parser->token);
    parser->lost |= !is_plain(from, &parser->lexer) || strlen(parser->token.text) == TOKEN_TEXT_SIZE - 1;
}

static bool take(struct parser *parser, const char *text)
{
    bool found = !parser->lost && strcmp(parser->token.text, text) == 0;
    if (found)
        advance(parser);
    return found;
}

static enum truth read_name(struct parser *parser)
{
    struct notes *notes = parser->notes;
    struct name name = name_of(&parser->token);
    parser->lost |= parser->token.kind != TOKEN_WORD;
    enum truth value = is_predefined(notes, name.text);
    if (value == TRUTH_MAYBE && list_has(&notes->defined, &name)) {
        value = TRUTH_YES;
        if (!list_has(&notes->relied_on, &name))
            buffer_add(&notes->relied_on, &name, sizeof name);
    }
    advance(parser);
    return value;
}

static enum truth read_expression(struct parser *parser, unsigned nesting);

static enum truth read_operand(struct parser *parser, unsigned nesting)
{
    bool negated = false;
    while (take(parser, "!"))
        negated = !negated;
    enum truth value;
    if (take(parser, "defined")) {
        bool enclosed = take(parser, "(");
        value = read_name(parser);
        parser->lost |= enclosed && !take(parser, ")");
    } else if (nesting < NESTING_LIMIT && take(parser, "(")) {
        value = read_expression(parser, nesting + 1);
        parser->lost |= !take(parser, ")");
    } else {
        value = span_is(parser->token.raw, "0")   ? TRUTH_NO
                : span_is(parser->token.raw, "1") ? TRUTH_YES
                                                  : is_predefined(parser->notes, parser->token.text);
        advance(parser);
        parser->lost |= value == TRUTH_MAYBE;
    }
    return negated ? opposite(value) : value;
}

static enum truth read_expression(struct parser *parser, unsigned nesting)
{
    enum truth any = TRUTH_NO, all = TRUTH_YES;
    for (;;) {
        all = least(all, read_operand(parser, nesting));
        if (take(parser, "&")) {
            parser->lost |= !take(parser, "&");
            continue;
        }
        any = greatest(any, all);
        all = TRUTH_YES;
        if (!take(parser, "|"))
            return any;
        parser->lost |= !take(parser, "|");
    }
}

/* `kind` is what follows "if" in the keyword. */
static enum truth evaluate(struct notes *notes, const struct lexer *after, const char *kind)
{
    struct parser parser = {.notes = notes, .lexer = *after};
    advance(&parser);
    enum truth value = *kind ? read_name(&parser) : read_expression(&parser, 0);
    if (parser.lost || parser.token.kind != TOKEN_END)
        return TRUTH_MAYBE;
    return *kind == 'n' ? opposite(value) : value;
}

/* The scan also reads what only might be a directive, such as a # behind a comment or a splice. */
static bool is_surely_a_directive(const char *hash, const struct lexer *after)
{
    const char *at = hash, *start = after->start;
    while (at > start && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    bool starts_line = at == start || at[-1] == '\n' || at[-1] == '\r';
    while (at > start && (unsigned char)at[-1] <= ' ')
        at--;
    bool spliced = at > start && (at[-1] == '\\' || (at - start > 1 && at[-1] == '/' && at[-2] == '?'));
    bool after_mark = span_is(span_of(start, (size_t)(hash - start)), "\xef\xbb\xbf");
    return (after_mark || (starts_line && !spliced)) && is_plain(hash, after);
}

static void note_macro(struct notes *notes, const struct lexer *before_name, bool defines, bool certain)
{
    struct parser parser = {.notes = notes, .lexer = *before_name};
    advance(&parser);
    struct name name = name_of(&parser.token);
    notes->ignores_conditions |= is_predefined(notes, name.text) != TRUTH_MAYBE;
    if (!defines)
        buffer_add(&notes->undefined, &name, sizeof name);
    else if (certain && !parser.lost && notes->defined.size < DEFINED_LIMIT * sizeof name)
        buffer_add(&notes->defined, &name, sizeof name);
}

static void enter_branch(struct conditions *conditions, enum truth holds)
{
    size_t last = conditions->depth - 1;
    enum truth outer = last ? conditions->blocks[last - 1].present : TRUTH_YES;
    enum truth earlier = conditions->blocks[last].earlier;
    conditions->blocks[last].present = least(outer, least(opposite(earlier), holds));
    conditions->blocks[last].earlier = greatest(earlier, holds);
}

void conditions_note(struct conditions *conditions, struct notes *notes, const char *hash,
                     const struct token *keyword, const struct lexer *after)
{
    const char *word = keyword->text;
    enum truth here = conditions_truth(conditions, notes);
    if (!strcmp(word, "define") || !strcmp(word, "undef")) {
        if (here != TRUTH_NO && !notes->ignores_conditions)
            note_macro(notes, after, *word == 'd', here == TRUTH_YES && is_surely_a_directive(hash, after));
        return;
    }
    bool opens = !strcmp(word, "if") || !strcmp(word, "ifdef") || !strcmp(word, "ifndef");
    bool closes = !strcmp(word, "endif"), is_last = !strcmp(word, "else");
    if (!opens && !closes && !is_last && strncmp(word, "elif", 4) != 0)
        return;
    conditions->depth += opens;
    /* Only some compilers know #elifdef. */
    notes->ignores_conditions |= !conditions->depth || conditions->depth > CONDITIONS_DEPTH ||
                                 (word[2] == 'i' && word[4]) || !is_surely_a_directive(hash, after);
    conditions->depth -= closes && conditions->depth;
    if (closes || notes->ignores_conditions)
        return;
    if (opens)
        conditions->blocks[conditions->depth - 1].earlier = TRUTH_NO;
    enter_branch(conditions, is_last ? TRUTH_YES : evaluate(notes, after, opens ? word + 2 : ""));
}

void conditions_note_option(struct notes *notes, struct span definition, bool certain)
{
    struct lexer lexer = lexer_open(definition, 0);
    note_macro(notes, &lexer, true, certain);
    notes->defined_by_options = notes->defined.size;
}

void conditions_begin_text(struct notes *notes)
{
    buffer_truncate(&notes->defined, notes->defined_by_options);
}

enum truth conditions_truth(const struct conditions *conditions, const struct notes *notes)
{
    return !conditions->depth          ? TRUTH_YES
           : notes->ignores_conditions ? TRUTH_MAYBE
                                       : conditions->blocks[conditions->depth - 1].present;
}

void conditions_check(struct notes *notes)
{
    if (!notes->relied_on.size || !notes->used_conditions)
        return;
    for (size_t at = 0; at < notes->undefined.size; at += sizeof(struct name))
        notes->ignores_conditions |= list_has(&notes->relied_on, (struct name *)(notes->undefined.data + at));
    notes->ignores_conditions = notes->ignores_conditions || words_could_make(notes, "pop_macro");
}
