#include "scan/notes.h"

#include "scan/lexer.h"

#include <string.h>

void notes_refuse(struct notes *notes, enum reason reason, struct span detail)
{
    struct scan_result *result = &notes->result;
    if (result->reason)
        return;
    result->reason = reason;
    for (size_t i = 0; i < detail.size && i + 1 < sizeof result->detail; i++)
        result->detail[i] = (unsigned char)detail.data[i] < ' ' ? ' ' : detail.data[i];
}

void notes_add_name(struct notes *notes, struct span name, unsigned use)
{
    buffer_add(&notes->names, &(char){(char)use}, 1);
    buffer_add(&notes->names, name.data, strnlen(name.data, name.size));
    buffer_add(&notes->names, "", 1);
}

unsigned notes_dialects(const struct notes *notes, struct span text)
{
    return (notes->cxx ? LEXER_CXX : 0) | (lexer_has_trigraphs(text) ? LEXER_TRIGRAPHS : 0);
}

void notes_read_again(const struct notes *notes, void (*read)(struct lexer *lexer, void *context),
                      void *context)
{
    const struct span *texts = (const struct span *)notes->texts.data;
    for (size_t i = 0; i < notes->texts.size / sizeof *texts; i++) {
        unsigned possible = notes_dialects(notes, texts[i]);
        for (unsigned dialect = 0; dialect <= possible; dialect++) {
            struct lexer lexer = lexer_open(texts[i], dialect);
            if (!(dialect & ~possible))
                read(&lexer, context);
        }
    }
}

bool notes_failed(const struct notes *notes)
{
    return notes->texts.failed || notes->names.failed || notes->macro_includes.failed ||
           notes->definitions.failed || notes->strings.failed || notes->defined.failed ||
           notes->relied_on.failed || notes->undefined.failed;
}

void notes_free(struct notes *notes)
{
    buffer_free(&notes->texts);
    buffer_free(&notes->names);
    buffer_free(&notes->macro_includes);
    buffer_free(&notes->definitions);
    buffer_free(&notes->strings);
    buffer_free(&notes->defined);
    buffer_free(&notes->relied_on);
    buffer_free(&notes->undefined);
}
