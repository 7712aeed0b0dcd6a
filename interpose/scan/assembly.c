/* A directive starts with a dot, and however its name is put together, that dot stands somewhere in a text:
 * in a string, or as a token that # turns into one. So we look for a dot whose name is left open. */
#include "scan/assembly.h"

#include "scan/words.h"

#include <string.h>

enum sign {
    HAS_ASSEMBLY = 1,
    HAS_MACRO_IN_ASSEMBLY = 2, /* its code is not only string literals */
    HAS_OPEN_DIRECTIVE = 4,
};

static bool is(const struct token *token, const char *text)
{
    return strcmp(token->text, text) == 0;
}

void assembly_note_keyword(struct notes *notes, struct lexer after)
{
    struct token token;
    do
        lexer_next(&after, &token);
    while (token.kind == TOKEN_WORD);
    bool plain = is(&token, "(");
    do
        lexer_next(&after, &token);
    while (token.kind == TOKEN_STRING);
    plain &= is(&token, ":") || is(&token, ")");
    notes->assembly_signs |= HAS_ASSEMBLY | (plain ? 0 : HAS_MACRO_IN_ASSEMBLY);
}

static unsigned digit_value(char c)
{
    return c >= '0' && c <= '9' ? c - '0' : (unsigned)((c | 0x20) - 'a') < 6 ? (c | 0x20) - 'a' + 10 : 16;
}

/* Takes a character off a literal, resolves its escape, and makes a letter small. The end is a NUL. */
static char take(const char **at, const char *end)
{
    unsigned c = *at < end ? (unsigned char)*(*at)++ : 0;
    if (c == '\\' && *at < end) {
        bool hex = **at == 'x';
        *at += hex;
        const char *start = *at;
        for (c = 0; *at < end && digit_value(**at) < (hex ? 16 : 8) && (hex || *at < start + 3); ++*at)
            c = c * (hex ? 16 : 8) + digit_value(**at);
        if (*at == start && !hex)
            c = *(*at)++ == '\\' ? '\\' : ' ';
    }
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

/* Whether the literal goes on with the name, or with a part of it and then leaves the rest to another
 * literal, to an operand or to one of the assembler's own macros. */
static bool could_go_on_with(const char *name, const char *at, const char *end)
{
    char c = take(&at, end);
    for (; *name && c == *name; name++)
        c = take(&at, end);
    return *name ? strchr("\\%${|})", c) != NULL : !lexer_is_word(c);
}

void assembly_note_string(struct notes *notes, struct span literal)
{
    const char *at = literal.data + 1, *end = literal.data + literal.size - 1;
    if (!memchr(at, '\\', literal.size - 1)) {
        /* Without escapes, nothing before the first dot that follows no word can matter. */
        while ((at = memchr(at, '.', (size_t)(end - at))) && lexer_is_word(at[-1]))
            at++;
        at = at ? at : end;
    }
    for (char previous = ' ', c; at < end; previous = c) {
        c = take(&at, end);
        if (c == '.' && previous != '.' && !lexer_is_word(previous) &&
            (could_go_on_with("incbin", at, end) || could_go_on_with("include", at, end)))
            notes->assembly_signs |= HAS_OPEN_DIRECTIVE;
    }
}

/* False for the dot of a member, a number or an ellipsis, and for most that end a sentence. */
static bool stands_apart(const char *dot, const char *start, const char *end)
{
    return (dot == start || !(lexer_is_word(dot[-1]) || (dot[-1] && strchr(")].\">", dot[-1])))) &&
           (dot + 1 == end || (dot[1] != '.' && digit_value(dot[1]) >= 10));
}

/* Moves past the token or comment that holds `place`, and quickly for most of the way. */
static void move_past(struct lexer *lexer, const char *place, struct token *token)
{
    /* The look-ahead ends there, so that many dots in one dull stretch do not each pass all of it. */
    struct lexer ahead = *lexer;
    ahead.end = place;
    while (ahead.at < place) {
        lexer->at = ahead.at;
        lexer_next_notable(&ahead, token);
        if (token->kind == TOKEN_END)
            break;
    }
    while (lexer->at <= place)
        lexer_next(lexer, token);
}

/* Looks for a dot that stands apart and starts no designator. */
static void find_loose_dot(struct lexer *lexer, void *signs)
{
    struct token token = {0};
    for (const char *dot = lexer->at; (dot = memchr(dot, '.', (size_t)(lexer->end - dot))); dot++) {
        if (!stands_apart(dot, lexer->start, lexer->end))
            continue;
        move_past(lexer, dot, &token);
        if (lexer->at != dot + 1 || token.text[0] != '.')
            continue;
        struct lexer ahead = *lexer;
        lexer_next(&ahead, &token);
        if (token.kind == TOKEN_WORD)
            lexer_next(&ahead, &token);
        if (!is(&token, "="))
            *(unsigned *)signs |= HAS_OPEN_DIRECTIVE;
    }
}

static bool could_paste_keyword(const struct notes *notes)
{
    return notes->pastes && (words_could_make(notes, "asm") || words_could_make(notes, "__asm"));
}

/* The keyword is looked for last, as that is slow and few texts have an open directive. */
void assembly_check(struct notes *notes)
{
    if ((notes->assembly_signs & HAS_MACRO_IN_ASSEMBLY || notes->pastes) && notes->stringifies)
        notes_read_again(notes, find_loose_dot, &notes->assembly_signs);
    if (notes->assembly_signs & HAS_OPEN_DIRECTIVE &&
        (notes->assembly_signs & HAS_ASSEMBLY || could_paste_keyword(notes)))
        notes_refuse(notes, REASON_ASSEMBLER_INCLUDE,
                     span_of_text("a directive could be .incbin or .include"));
}
