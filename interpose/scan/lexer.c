#include "scan/lexer.h"

#include <endian.h>
#include <string.h>

#define NO_CHAR (-1)
#define RAW_DELIMITER_LIMIT 16

/* Characters. <ctype.h> would follow the application's locale. */

static bool is_newline(int c)
{
    return c == '\n' || c == '\r';
}

static bool is_blank(int c)
{
    return c == ' ' || c == '\t' || c == '\f' || c == '\v';
}

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(int c)
{
    static const bool members[256] = {
        ['$'] = 1, ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['_'] = 1, ['a' ... 'z'] = 1};
    return members[(unsigned char)c];
}

bool lexer_is_word(char c)
{
    return is_word(c);
}

/* What the trigraph at `at` stands for, or 0. */
static char trigraph_at(const char *at, const char *end)
{
    static const char third[] = "=/'()!<>-", meaning[] = "#\\^[]|{}~";
    const char *found = end - at >= 3 && at[0] == '?' && at[1] == '?' && at[2] ? strchr(third, at[2]) : NULL;
    return found ? meaning[found - third] : 0;
}

/* Given what follows a backslash: the place after the splice, or NULL if it is none. */
static const char *after_splice(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    if (at == end || !is_newline(*at))
        return NULL;
    return at + (end - at > 1 && is_newline(at[1]) && at[1] != at[0] ? 2 : 1);
}

static int take_slowly(const struct lexer *lexer, const char **at)
{
    while (*at < lexer->end) {
        char trigraph = lexer->dialect & LEXER_TRIGRAPHS ? trigraph_at(*at, lexer->end) : 0;
        unsigned char c = trigraph ? trigraph : **at;
        *at += trigraph ? 3 : 1;
        const char *after = c == '\\' ? after_splice(*at, lexer->end) : NULL;
        if (!after)
            return c;
        *at = after;
    }
    return NO_CHAR;
}

/* The character at `at`, once trigraphs and splices are resolved. Moves past it. */
static inline int take(const struct lexer *lexer, const char **at)
{
    if (*at < lexer->end && **at != '\\' && **at != '?')
        return (unsigned char)*(*at)++;
    const char *next = *at;
    int c = take_slowly(lexer, &next);
    *at = next;
    return c;
}

static inline bool take_if(struct lexer *lexer, char wanted)
{
    const char *next = lexer->at;
    if (take(lexer, &next) != wanted)
        return false;
    lexer->at = next;
    return true;
}

/* Sixteen characters at a time. */

typedef unsigned char block __attribute__((vector_size(16)));
typedef signed char marks __attribute__((vector_size(16)));

static inline block block_at(const char *at)
{
    block loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

static inline marks letters_in(block characters)
{
    return (marks)((block)((characters | 0x20) - 'a') < 26);
}

/* Moves `at` to the first mark, or past the block if there is none. */
static inline bool stop_at_mark(marks found, const char **at)
{
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    if (__builtin_expect(!(halves[0] | halves[1]), 1)) {
        *at += sizeof(block);
        return false;
    }
    *at += (halves[0] ? 0 : 8) + __builtin_ctzll(le64toh(halves[!halves[0]])) / 8;
    return true;
}

/* Stops at or before the next thing that is notable or that could hide something: a comment, a quote. */
static void skip_dull(struct lexer *lexer)
{
    const char *at = lexer->at;
    signed char lines = lexer->in_directive ? -1 : 0;
    while ((size_t)(lexer->end - at) > sizeof(block)) {
        block before = block_at(at - 1), here = block_at(at), after = block_at(at + 1);
        marks underscores = (marks)(here == '_') & ~(letters_in(before) | letters_in(after));
        marks singles = (marks)((here == '"') | (here == '\'') | (here == '#') | (here == '\\') |
                                (here == '/') | (here == '%') | ((here == '.') & ((after | 0x20) == 'i')));
        marks assembly = (marks)((before == 'a') & (here == 's') & (after == 'm'));
        if (stop_at_mark(
                underscores | singles | assembly | ((marks)((here == '\n') | (here == '\r')) & lines), &at))
            break;
    }
    while (at > lexer->at && (is_word(at[0]) || at[0] == '\\') && is_word(at[-1]))
        at--;
    lexer->at = at;
}

void lexer_skip_line(struct lexer *lexer)
{
    for (const char *at = lexer->at;;) {
        while ((size_t)(lexer->end - at) >= sizeof(block)) {
            block here = block_at(at);
            if (stop_at_mark((marks)((here == '\n') | (here == '\r') | (here == '\\') | (here == '?')), &at))
                break;
        }
        lexer->at = at;
        int c = take(lexer, &at);
        if (c == NO_CHAR || is_newline(c))
            return;
    }
}

/* Whether a star and a splice come before a slash that starts a line. Versions of clang differ about several
 * splices there, and about a NUL in one. */
static bool ends_comment_over_splice(struct lexer *lexer, const char *body, const char *slash)
{
    const char *at = slash, *spliced = NULL;
    while (at > body) {
        bool trigraph = lexer->dialect & LEXER_TRIGRAPHS && at - body >= 3 && trigraph_at(at - 3, at) == '\\';
        bool backslash = trigraph || at[-1] == '\\';
        if (!backslash && !is_newline(at[-1]) && !is_blank(at[-1]) && at[-1])
            break;
        spliced = backslash ? at : NULL;
        at -= trigraph ? 3 : 1;
    }
    if (!spliced || at == body || at[-1] != '*')
        return false;
    lexer->unclear |= after_splice(spliced, lexer->end) != slash;
    return true;
}

static void skip_block_comment(struct lexer *lexer)
{
    const char *body = lexer->at;
    for (const char *slash; (slash = memchr(lexer->at, '/', (size_t)(lexer->end - lexer->at)));) {
        lexer->at = slash + 1;
        if (slash > body &&
            (slash[-1] == '*' || (is_newline(slash[-1]) && ends_comment_over_splice(lexer, body, slash))))
            return;
    }
    lexer->at = lexer->end;
}

bool lexer_skip_past(struct lexer *lexer, char closer)
{
    for (bool escaped = false;;) {
        const char *next = lexer->at;
        int c = take(lexer, &next);
        if (c == NO_CHAR || is_newline(c))
            return false;
        lexer->at = next;
        if (c == closer && !escaped)
            return true;
        escaped = c == '\\' && !escaped;
    }
}

/* Splices and trigraphs do not count in a raw string. */
static void skip_raw_string(struct lexer *lexer)
{
    char closer[RAW_DELIMITER_LIMIT + 2] = ")";
    size_t size = 1;
    while (size <= RAW_DELIMITER_LIMIT && lexer->at != lexer->end && *lexer->at > ' ' && *lexer->at <= '~' &&
           !strchr("()\\$@`", *lexer->at))
        closer[size++] = *lexer->at++;
    closer[size++] = '"';
    lexer->unclear |= lexer->at == lexer->end || *lexer->at != '(';
    const char *found = memmem(lexer->at, (size_t)(lexer->end - lexer->at), closer, size);
    lexer->at = found ? found + size : lexer->end;
}

static bool is_raw_prefix(const char *word)
{
    return !strcmp(word, "R") || !strcmp(word, "LR") || !strcmp(word, "uR") || !strcmp(word, "UR") ||
           !strcmp(word, "u8R");
}

static enum token_kind read_word(struct lexer *lexer, int c, struct token *token)
{
    size_t size = 0;
    const char *at, *next = lexer->at;
    do {
        if (size < sizeof token->text - 1)
            token->text[size++] = (char)c;
        at = next;
    } while (is_word(c = take(lexer, &next)));
    lexer->at = at;
    token->text[size] = '\0';
    if (c != '"' || !(lexer->dialect & LEXER_CXX) || !is_raw_prefix(token->text))
        return TOKEN_WORD;
    token->text[0] = '\0';
    lexer->at = next;
    skip_raw_string(lexer);
    return TOKEN_STRING;
}

static void skip_number(struct lexer *lexer)
{
    for (int previous = 0;;) {
        const char *next = lexer->at;
        int c = take(lexer, &next);
        bool sign = (c == '+' || c == '-') && ((previous | 0x20) == 'e' || (previous | 0x20) == 'p');
        if (c == '\'' && lexer->dialect & LEXER_CXX && is_word(take(lexer, &next)))
            c = '0';
        if (!sign && !is_word(c) && c != '.')
            return;
        lexer->at = next;
        previous = c;
    }
}

/* \u00a0, \U000000a0, \u{a0} or \N{NO-BREAK SPACE}, after the backslash. */
static bool skip_character_name(struct lexer *lexer)
{
    int digits = take_if(lexer, 'u') ? 4 : take_if(lexer, 'U') ? 8 : take_if(lexer, 'N') ? 0 : -1;
    if (digits < 0)
        return false;
    lexer->escaped_blanks = true;
    bool braced = take_if(lexer, '{');
    const char *next = lexer->at;
    for (int count = 0; braced || count < digits; count++) {
        int c = take(lexer, &next);
        bool fits = is_digit(c) || (unsigned)((c | 0x20) - 'a') < 6;
        if (!fits && !(braced && (is_word(c) || c == ' ' || c == '-'))) {
            lexer->at = braced && c == '}' ? next : lexer->at;
            return true;
        }
    }
    lexer->at = next;
    return true;
}

static bool take_digraph_hash(struct lexer *lexer)
{
    const char *next = lexer->at;
    int first = take(lexer, &next);
    if (first != '%' || take(lexer, &next) != ':')
        return false;
    lexer->at = next;
    return true;
}

/* Reads the token that `c` begins; TOKEN_END if it begins a blank or a comment instead. Everything beyond
 * ASCII counts as a blank: some of it is, and the rest only makes a word look shorter than it is. */
static inline enum token_kind read_token(struct lexer *lexer, int c, struct token *token)
{
    if (is_blank(c) || is_newline(c) || c == '\0' || c >= 0x80 || (c == '\\' && skip_character_name(lexer)))
        return TOKEN_END;
    if (c == '#')
        return take_if(lexer, '#') ? TOKEN_PASTE : TOKEN_HASH;
    if (c == '%' && take_if(lexer, ':'))
        return take_digraph_hash(lexer) ? TOKEN_PASTE : TOKEN_HASH;
    if (c == '/' && take_if(lexer, '/')) {
        lexer_skip_line(lexer);
        return TOKEN_END;
    }
    if (c == '/' && take_if(lexer, '*')) {
        skip_block_comment(lexer);
        return TOKEN_END;
    }
    if (c == '"' || c == '\'')
        return lexer_skip_past(lexer, (char)c) && c == '"' ? TOKEN_STRING : TOKEN_OTHER;
    if (is_digit(c)) {
        skip_number(lexer);
        return TOKEN_OTHER;
    }
    if (is_word(c))
        return read_word(lexer, c, token);
    token->text[0] = (char)c;
    token->text[1] = '\0';
    return TOKEN_OTHER;
}

static void advance(struct lexer *lexer, struct token *token, bool hurry)
{
    const char *start;
    token->text[0] = '\0';
    token->kind = TOKEN_END;
    do {
        /* skip_dull looks one character back, and takes a letter there for part of the same word. */
        if (hurry && lexer->at > lexer->start && !lexer->escaped_blanks)
            skip_dull(lexer);
        const char *next = start = lexer->at;
        int c = take(lexer, &next);
        if (c == NO_CHAR || (is_newline(c) && lexer->in_directive))
            break;
        lexer->at = next;
        token->kind = read_token(lexer, c, token);
    } while (token->kind == TOKEN_END);
    token->raw = (struct span){start, (size_t)(lexer->at - start)};
}

void lexer_next(struct lexer *lexer, struct token *token)
{
    advance(lexer, token, false);
}

void lexer_next_notable(struct lexer *lexer, struct token *token)
{
    advance(lexer, token, !lexer->dialect);
}

bool lexer_may_start_line(const struct lexer *lexer, const struct token *token)
{
    const char *at = token->raw.data;
    while (at > lexer->start && is_blank(at[-1]))
        at--;
    return at == lexer->start || lexer->escaped_blanks || at[-1] <= ' ' || at[-1] > '~' || at[-1] == '/';
}

void lexer_spell(const struct lexer *lexer, struct span raw, struct buffer *out)
{
    size_t size = out->size;
    if (!buffer_extend(out, raw.size))
        return;
    for (const char *at = raw.data; at < raw.data + raw.size;)
        out->data[size++] = (char)take(lexer, &at);
    buffer_truncate(out, size);
}

bool lexer_has_trigraphs(struct span text)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '?', (size_t)(end - at))); at++) {
        if (trigraph_at(at, end))
            return true;
    }
    return false;
}

struct lexer lexer_open(struct span text, unsigned dialect)
{
    return (struct lexer){
        .start = text.data, .at = text.data, .end = text.data + text.size, .dialect = dialect};
}
