#include "scan/words.h"

#include "scan/lexer.h"

#include <stdio.h>
#include <string.h>

enum effect {
    GIVES_TIME,
    LOOKS_FOR_FILE,
    GIVES_PATH,
};

static const struct builtin {
    const char *name;
    enum effect effect;
} builtins[] = {
    {"__DATE__", GIVES_TIME},
    {"__TIME__", GIVES_TIME},
    {"__TIMESTAMP__", GIVES_TIME},
    {"__has_include", LOOKS_FOR_FILE},
    {"__has_include_next", LOOKS_FOR_FILE},
    {"__has_embed", LOOKS_FOR_FILE},
    {"__FILE__", GIVES_PATH},
    {"__builtin_FILE", GIVES_PATH},
    {"__builtin_source_location", GIVES_PATH},
    /* These spell a type without a name as "(unnamed struct at PATH)". */
    {"__PRETTY_FUNCTION__", GIVES_PATH},
    {"__builtin_dump_struct", GIVES_PATH},
};

/* The caller's prefix is searched for along with the built-in words, and has the next number. */
#define PREFIX COUNT_OF(builtins)

struct search {
    /* NULL for those that are not searched for. */
    const char *names[PREFIX + 1];
    /* For each name and each place in it: a bit for each place that one word of the texts leads to. */
    uint32_t leads[PREFIX + 1][TOKEN_TEXT_SIZE];
};

bool words_note(struct notes *notes, const char *word)
{
    if (word[1] && (word[1] != '_' || !strchr("DThFbP", word[2])))
        return false;
    size_t size = strlen(word);
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (strncmp(builtins[i].name, word, size) != 0)
            continue;
        notes->searches_on |= strcmp(word, "__has_include_next") == 0;
        if (builtins[i].name[size])
            notes->begun_words |= 1U << i;
        else if (builtins[i].effect == LOOKS_FOR_FILE)
            return true;
        else if (builtins[i].effect == GIVES_PATH)
            notes->result.sees_paths = true;
        else
            notes_refuse(notes, REASON_TIME_MACRO, span_of_text(word));
    }
    return false;
}

static void add_word(struct search *search, struct span word)
{
    for (size_t i = 0; i <= PREFIX; i++) {
        const char *name = search->names[i];
        for (const char *at = name; at && (at = strchr(at, word.data[0])); at++) {
            size_t place = (size_t)(at - name), rest = strlen(at), size = word.size < rest ? word.size : rest;
            /* Only the prefix may be followed by more. */
            if ((size == word.size || i == PREFIX) && memcmp(at, word.data, size) == 0)
                search->leads[i][place] |= UINT32_C(1) << (place + size);
        }
    }
}

static void add_words(struct lexer *lexer, void *search)
{
    struct token token;
    for (lexer_next(lexer, &token); token.kind != TOKEN_END; lexer_next(lexer, &token)) {
        if (token.kind == TOKEN_WORD)
            add_word(search, span_of_text(token.text));
    }
}

static bool can_be_made(const struct search *search, size_t number)
{
    if (!search->names[number])
        return false;
    size_t size = strlen(search->names[number]);
    uint32_t reached = 1;
    for (size_t place = 0; place < size; place++)
        reached |= reached >> place & 1 ? search->leads[number][place] : 0;
    return reached >> size & 1;
}

/* Also in a string, which inline assembly could use as a name. */
static bool any_text_contains(const struct notes *notes, const char *prefix)
{
    const struct span *texts = (const struct span *)notes->texts.data;
    for (size_t i = 0; i < notes->texts.size / sizeof *texts; i++) {
        if (span_contains(texts[i], prefix))
            return true;
    }
    return false;
}

bool words_could_make(const struct notes *notes, const char *start)
{
    struct search search = {.names[PREFIX] = start};
    notes_read_again(notes, add_words, &search);
    return notes->pastes ? can_be_made(&search, PREFIX) : search.leads[PREFIX][0] >> strlen(start) & 1;
}

void words_check_pasting(struct notes *notes, const char *prefix)
{
    unsigned wanted = notes->pastes ? notes->begun_words : 0;
    for (size_t i = 0; wanted && notes->result.sees_paths && i < COUNT_OF(builtins); i++)
        wanted &= ~((unsigned)(builtins[i].effect == GIVES_PATH) << i);
    if (!wanted && !prefix)
        return;
    struct search search = {.names[PREFIX] = prefix};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        search.names[i] = wanted >> i & 1 ? builtins[i].name : NULL;
    notes_read_again(notes, add_words, &search);
    notes->result.may_use_prefix =
        prefix && (can_be_made(&search, PREFIX) || any_text_contains(notes, prefix));
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (!can_be_made(&search, i))
            continue;
        char detail[64];
        snprintf(detail, sizeof detail, "## could make %s", builtins[i].name);
        if (builtins[i].effect == GIVES_PATH)
            notes->result.sees_paths = true;
        else
            notes_refuse(notes, builtins[i].effect == GIVES_TIME ? REASON_TIME_MACRO : REASON_MACRO_INCLUDE,
                         span_of_text(detail));
    }
}
