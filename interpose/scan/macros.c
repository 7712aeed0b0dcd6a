#include "scan/macros.h"

#include "scan/lexer.h"

void macros_define(struct macros *macros, const struct line *line)
{
    struct lexer lexer = lexer_open(line->text, line->dialect);
    buffer_truncate(&macros->spelled, 0);
    lexer_spell(&lexer, line->text, &macros->spelled);
    struct definition *definition =
        table_add(&macros->by_text, span_trim(buffer_span(&macros->spelled)), sizeof *definition);
    if (!definition)
        return;
    definition->line.certain |= line->certain;
    /* Where the dialects differ on one text, its tokens are too unusual for a file's name. */
    definition->line.dialect |= line->dialect & LEXER_CXX;
    if (definition->line.text.data)
        return;
    struct token name;
    lexer = lexer_open(table_key(definition), 0);
    lexer_next(&lexer, &name);
    definition->line.text = span_of(lexer.at, (size_t)(lexer.end - lexer.at));
    const struct definition **first = table_add(&macros->by_name, name.raw, sizeof(struct definition *));
    if (first) {
        definition->next = *first;
        *first = definition;
    }
}

const struct definition *macros_find(const struct macros *macros, struct span name)
{
    const struct definition **first = table_find(&macros->by_name, name);
    return first ? *first : NULL;
}

bool macros_may_be_predefined(const struct macros *macros, struct span name, bool is_called)
{
    for (struct span rest = span_of_text(macros->predefined), start; span_split(&rest, " ", &start);) {
        if (start.size <= name.size && span_equal(start, span_of(name.data, start.size)))
            return true;
    }
    /* Such a name is reserved too, but _STR(x) and its like are common in applications. */
    return !is_called && name.size > 1 && name.data[0] == '_' && name.data[1] >= 'A' && name.data[1] <= 'Z';
}

bool macros_failed(const struct macros *macros)
{
    return macros->by_name.failed || macros->by_text.failed || macros->spelled.failed;
}

void macros_free(struct macros *macros)
{
    table_free(&macros->by_name);
    table_free(&macros->by_text);
    buffer_free(&macros->spelled);
}
