/* Cuts a text into preprocessing tokens, in place and as clang does. Splices, blanks and comments vanish. */
#pragma once

#include "base/bytes.h"

enum lexer_dialect {
    LEXER_TRIGRAPHS = 1,
    LEXER_CXX = 2, /* raw strings and digit separators */
};

enum token_kind {
    TOKEN_END, /* of the text, or of the directive */
    TOKEN_WORD,
    TOKEN_STRING,
    TOKEN_HASH,
    TOKEN_PASTE,
    TOKEN_OTHER,
};

#define TOKEN_TEXT_SIZE 32

struct token {
    enum token_kind kind;
    /* As it stands in the text, with any splices. */
    struct span raw;
    /* A punctuator, or as much of a word as fits, without splices. Empty for other tokens. */
    char text[TOKEN_TEXT_SIZE];
};

/* Copy one to look ahead. */
struct lexer {
    const char *start;
    const char *at;
    const char *end;
    unsigned dialect;
    /* Set by the caller: a line's end is then TOKEN_END, and is not passed. */
    bool in_directive;
    /* Set by the lexer: compilers disagree about something that it has passed. */
    bool unclear;
    /* A universal character name was passed, and those can be blanks. */
    bool escaped_blanks;
};

struct lexer lexer_open(struct span text, unsigned dialect);
bool lexer_has_trigraphs(struct span text);
/* Whether a character can be part of a word. */
bool lexer_is_word(char c);

void lexer_next(struct lexer *lexer, struct token *token);
/* The same, but many times faster, because it may pass over dull tokens. Strings, # and ##, a dot before an
 * "i", the words "_" and "asm", and words that start with "__" are never dull. */
void lexer_next_notable(struct lexer *lexer, struct token *token);

/* Whether a # could be the first token of its line. It errs towards yes. */
bool lexer_may_start_line(const struct lexer *lexer, const struct token *token);
/* Moves to the end of the line, taking no notice of comments or quotes. */
void lexer_skip_line(struct lexer *lexer);
/* Moves past the next `closer` that is not escaped; false, at the line's end, if there is none. */
bool lexer_skip_past(struct lexer *lexer, char closer);
/* Appends a part of the text without its splices and trigraphs. */
void lexer_spell(const struct lexer *lexer, struct span raw, struct buffer *out);
