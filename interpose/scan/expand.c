#include "scan/expand.h"

#include "scan/lexer.h"

#include <string.h>

/* The macros that one #include may use, and how deeply calls may nest in arguments, which takes stack. */
#define CHOICE_LIMIT 64
#define DEPTH_LIMIT 5
#define PARAMETER_LIMIT ((size_t)64)

/* A token. Lists of them are buffers. */
struct piece {
    struct span text;
    enum token_kind kind;
    bool after_blank;
    /* A bit for each choice whose macro it came out of. */
    uint64_t origins;
};

struct pieces {
    const struct piece *items;
    size_t count;
};

/* The definition that one macro is taken to have. */
struct choice {
    const struct definition *first;
    const struct definition *chosen; /* NULL: it is undefined */
};

struct expansion {
    const struct macros *macros;
    size_t *budget;
    enum reason reason;
    struct buffer choices; /* in the order of first use */
    struct table texts;    /* owns what # and ## make */
    bool has_unknown_word;
};

/* One use of a macro. */
struct call {
    struct pieces body;
    struct buffer parameters; /* of struct span */
    struct buffer arguments;  /* of struct pieces, at least as many */
};

static void expand(struct expansion *expansion, struct buffer *list, unsigned depth);

static void require(struct expansion *expansion, bool condition)
{
    if (!condition && !expansion->reason)
        expansion->reason = REASON_MACRO_INCLUDE;
}

static void release(struct expansion *expansion, struct buffer *buffer)
{
    if (buffer->failed || expansion->texts.failed)
        expansion->reason = REASON_NO_MEMORY;
    buffer_free(buffer);
}

static struct pieces pieces_of(const struct buffer *list)
{
    return (struct pieces){(const struct piece *)list->data, list->size / sizeof(struct piece)};
}

static bool is_at(struct pieces pieces, size_t at, const char *text)
{
    return at < pieces.count && span_is(pieces.items[at].text, text);
}

static void append(struct expansion *expansion, struct buffer *list, struct piece piece)
{
    require(expansion, *expansion->budget > piece.text.size);
    if (expansion->reason)
        return;
    *expansion->budget -= 1 + piece.text.size;
    buffer_add(list, &piece, sizeof piece);
}

/* Cuts a line without splices into tokens. */
static void cut(struct expansion *expansion, struct span text, unsigned dialect, struct buffer *list)
{
    struct lexer lexer = lexer_open(text, dialect & LEXER_CXX);
    struct token token;
    do {
        const char *gap = lexer.at;
        lexer_next(&lexer, &token);
        /* The lexer takes such characters for blanks, though they may be letters. */
        for (const char *at = gap; at < token.raw.data; at++)
            require(expansion, (unsigned char)*at < 0x80 && !lexer.escaped_blanks);
        if (token.kind != TOKEN_END)
            append(expansion, list, (struct piece){token.raw, token.kind, token.raw.data > gap, 0});
    } while (token.kind != TOKEN_END);
}

static void spell(struct pieces pieces, bool escape, struct buffer *out)
{
    for (const struct piece *piece = pieces.items; pieces.count--; piece++) {
        bool literal = span_contains(piece->text, "\"") || span_contains(piece->text, "'");
        buffer_add(out, " ", piece > pieces.items && piece->after_blank);
        for (const char *at = piece->text.data; at < piece->text.data + piece->text.size; at++) {
            buffer_add(out, "\\", escape && literal && (*at == '"' || *at == '\\'));
            buffer_add(out, at, 1);
        }
    }
}

/* Keeps the text until the expansion ends, and frees the buffer. */
static struct span keep(struct expansion *expansion, struct buffer *text)
{
    void *kept = table_add(&expansion->texts, buffer_span(text), 0);
    release(expansion, text);
    return kept ? table_key(kept) : span_of_text("");
}

static struct piece stringify(struct expansion *expansion, struct pieces argument)
{
    struct buffer text = {0};
    buffer_add(&text, "\"", 1);
    spell(argument, true, &text);
    buffer_add(&text, "\"", 1);
    return (struct piece){.text = keep(expansion, &text), .kind = TOKEN_STRING};
}

/* A word stays a word and a number a number; anything else is an error to the compiler, or a punctuator. */
static void paste(struct expansion *expansion, struct buffer *list, struct piece right)
{
    struct buffer text = {0};
    struct piece left = pieces_of(list).items[pieces_of(list).count - 1];
    buffer_add_span(&text, left.text);
    buffer_add_span(&text, right.text);
    left.text = keep(expansion, &text);
    left.origins |= right.origins;
    buffer_truncate(list, list->size - sizeof left);
    append(expansion, list, left);
}

static const struct pieces *argument_at(const struct call *call, size_t at)
{
    const struct span *parameters = (const struct span *)call->parameters.data;
    for (size_t i = 0; at < call->body.count && i < call->parameters.size / sizeof *parameters; i++) {
        if (span_equal(parameters[i], call->body.items[at].text))
            return (const struct pieces *)call->arguments.data + i;
    }
    return NULL;
}

/* What the body's token at `*at` stands for. Moves on to the operand of a #. */
static void substitute_one(struct expansion *expansion, const struct call *call, size_t *at, bool pasted,
                           unsigned depth, struct buffer *out)
{
    const struct piece *body = call->body.items;
    const struct pieces *argument = argument_at(call, *at), *operand = argument_at(call, *at + 1);
    if (body[*at].kind == TOKEN_HASH && operand) {
        append(expansion, out, stringify(expansion, *operand));
        ++*at;
    } else if (argument) {
        for (size_t i = 0; i < argument->count; i++)
            append(expansion, out, argument->items[i]);
        if (!pasted && (*at + 1 == call->body.count || body[*at + 1].kind != TOKEN_PASTE))
            expand(expansion, out, depth + 1);
    } else {
        append(expansion, out, body[*at]);
    }
}

static void substitute(struct expansion *expansion, const struct call *call, unsigned depth,
                       struct buffer *out)
{
    bool pasted = false, has_left = false, blank = false;
    for (size_t at = 0; at < call->body.count && !expansion->reason; at++) {
        if (call->body.items[at].kind == TOKEN_PASTE) {
            pasted = true;
            continue;
        }
        struct buffer list = {0};
        blank |= !pasted && call->body.items[at].after_blank;
        substitute_one(expansion, call, &at, pasted, depth, &list);
        struct pieces value = pieces_of(&list);
        for (size_t i = 0; i < value.count; i++) {
            struct piece piece = value.items[i];
            piece.after_blank = i ? piece.after_blank : blank;
            if (!i && pasted && has_left && out->size)
                paste(expansion, out, piece);
            else
                append(expansion, out, piece);
        }
        has_left = value.count || (pasted && has_left);
        blank &= !value.count;
        pasted = false;
        release(expansion, &list);
    }
}

/* Takes the list of parameters off the body. */
static void take_parameters(struct expansion *expansion, struct call *call)
{
    size_t at = 1;
    for (; at < call->body.count && !is_at(call->body, at, ")") && at < 2 * PARAMETER_LIMIT; at++) {
        if (call->body.items[at].kind == TOKEN_WORD)
            buffer_add(&call->parameters, &call->body.items[at].text, sizeof(struct span));
        else
            require(expansion, is_at(call->body, at, ","));
    }
    require(expansion, is_at(call->body, at, ")"));
    if (!expansion->reason)
        call->body = (struct pieces){call->body.items + at + 1, call->body.count - at - 1};
}

/* `at` is behind the opening parenthesis. Returns the place behind the closing one. */
static size_t take_arguments(struct expansion *expansion, struct call *call, struct pieces all, size_t at)
{
    size_t wanted = call->parameters.size ? call->parameters.size / sizeof(struct span) : 1;
    for (size_t start = at, open = 1; at < all.count; at++) {
        open += (size_t)is_at(all, at, "(") - is_at(all, at, ")");
        if (open > 1 || (open && !is_at(all, at, ",")))
            continue;
        buffer_add(&call->arguments, &(struct pieces){all.items + start, at - start}, sizeof all);
        start = at + 1;
        if (!open) {
            require(expansion, call->arguments.size / sizeof all == wanted);
            return start;
        }
    }
    require(expansion, false);
    return all.count;
}

/* Replaces the macro at `at` in the list, and its arguments. */
static void replace(struct expansion *expansion, struct buffer *list, size_t at,
                    const struct line *definition, uint64_t origin, unsigned depth)
{
    struct buffer body = {0}, value = {0}, result = {0};
    struct pieces all = pieces_of(list);
    struct piece name = all.items[at];
    size_t end = at + 1;
    require(expansion, !(name.origins & origin) && depth < DEPTH_LIMIT);
    cut(expansion, definition->text, definition->dialect, &body);
    struct call call = {.body = pieces_of(&body)};
    if (span_starts_with(definition->text, "(")) {
        take_parameters(expansion, &call);
        end = take_arguments(expansion, &call, all, at + 2);
    }
    substitute(expansion, &call, depth, &value);
    for (size_t i = 0; i < at; i++)
        append(expansion, &result, all.items[i]);
    for (size_t i = 0; i < pieces_of(&value).count; i++) {
        struct piece piece = pieces_of(&value).items[i];
        piece.after_blank = i ? piece.after_blank : name.after_blank;
        piece.origins |= name.origins | origin;
        append(expansion, &result, piece);
    }
    for (size_t i = end; i < all.count; i++) {
        struct piece piece = all.items[i];
        piece.after_blank |= i == end && !value.size && name.after_blank;
        append(expansion, &result, piece);
    }
    release(expansion, &call.parameters);
    release(expansion, &call.arguments);
    release(expansion, &body);
    release(expansion, &value);
    release(expansion, list);
    *list = result;
}

/* The definition that a word has in this round, or NULL; and the bit that stands for its macro. */
static const struct definition *choose(struct expansion *expansion, struct span word, uint64_t *origin)
{
    const struct definition *first = macros_find(expansion->macros, word);
    const struct choice *choices = (const struct choice *)expansion->choices.data;
    size_t count = expansion->choices.size / sizeof *choices, i = 0;
    expansion->has_unknown_word |= !first;
    if (!first)
        return NULL;
    while (i < count && choices[i].first != first)
        i++;
    require(expansion, i < CHOICE_LIMIT);
    *origin = UINT64_C(1) << i % CHOICE_LIMIT;
    if (i < count)
        return choices[i].chosen;
    buffer_add(&expansion->choices, &(struct choice){first, first}, sizeof *choices);
    return first;
}

static void expand(struct expansion *expansion, struct buffer *list, unsigned depth)
{
    for (size_t at = 0; at < pieces_of(list).count && !expansion->reason;) {
        struct piece piece = pieces_of(list).items[at];
        bool is_word = piece.kind == TOKEN_WORD, is_called = is_at(pieces_of(list), at + 1, "(");
        uint64_t origin = 0;
        const struct definition *definition = is_word ? choose(expansion, piece.text, &origin) : NULL;
        require(expansion, !is_word || definition ||
                               !macros_may_be_predefined(expansion->macros, piece.text, is_called));
        if (definition && (is_called || !span_starts_with(definition->line.text, "(")))
            replace(expansion, list, at, &definition->line, origin, depth);
        else
            at++;
    }
}

static bool is_certain(const struct expansion *expansion)
{
    const struct choice *choices = (const struct choice *)expansion->choices.data;
    for (size_t i = 0; i < expansion->choices.size / sizeof *choices; i++) {
        if (!choices[i].chosen || !choices[i].chosen->line.certain)
            return false;
    }
    return true;
}

/* Moves on as a counter does, the last choice fastest. False after the last round. */
static bool choose_next(struct buffer *choices)
{
    while (choices->size) {
        struct choice *last = (struct choice *)(choices->data + choices->size) - 1;
        if (last->chosen) {
            last->chosen = last->chosen->next;
            return true;
        }
        buffer_truncate(choices, choices->size - sizeof *last);
    }
    return false;
}

/* Spells a header's name with its quotes or angles. Other tokens fail the compile, and give nothing. */
static void spell_name(struct expansion *expansion, struct pieces pieces, struct buffer *out)
{
    if (is_at(pieces, 0, "<")) {
        spell(pieces, false, out);
        require(expansion, out->size && strchr(out->data, '>') == out->data + out->size - 1);
    } else if (pieces.count && pieces.items[0].kind == TOKEN_STRING) {
        buffer_add_span(out, pieces.items[0].text);
    }
}

enum reason expand_include(const struct macros *macros, const struct line *line, size_t *budget,
                           void (*found)(const struct expanded *name, void *context), void *context)
{
    struct expansion expansion = {.macros = macros, .budget = budget};
    struct lexer lexer = lexer_open(line->text, line->dialect);
    struct buffer text = {0};
    lexer_spell(&lexer, line->text, &text);
    do {
        struct buffer list = {0}, name = {0};
        expansion.has_unknown_word = false;
        cut(&expansion, buffer_span(&text), line->dialect, &list);
        expand(&expansion, &list, 0);
        spell_name(&expansion, pieces_of(&list), &name);
        if (!expansion.reason && name.size > 2)
            found(&(struct expanded){span_of(name.data + 1, strnlen(name.data + 1, name.size - 2)),
                                     is_certain(&expansion), expansion.has_unknown_word},
                  context);
        release(&expansion, &list);
        release(&expansion, &name);
    } while (!expansion.reason && choose_next(&expansion.choices));
    release(&expansion, &text);
    release(&expansion, &expansion.choices);
    table_free(&expansion.texts);
    return expansion.reason;
}
