/* Works out which branches of #if a compiler certainly skips, or certainly takes.
 *
 * It knows 0 and 1, the macros that are always or never predefined, and those that the options or the same
 * text have certainly defined. Another text can upset that, by #undef for example. So once all texts have
 * been read, conditions_check says whether the answers were right. */
#pragma once

#include "scan/lexer.h"
#include "scan/notes.h"

#define CONDITIONS_DEPTH 32

/* In this order, so that "and" is the lesser of two values and "or" the greater. */
enum truth {
    TRUTH_NO,
    TRUTH_MAYBE,
    TRUTH_YES,
};

/* The open #if blocks of one text. Zero-initialised to none. */
struct conditions {
    size_t depth;
    struct {
        uint8_t present; /* whether this branch is compiled */
        uint8_t earlier; /* whether the condition of this or an earlier branch holds */
    } blocks[CONDITIONS_DEPTH];
};

/* Call for each directive. `hash` is its #, and `after` stands behind its `keyword`. */
void conditions_note(struct conditions *conditions, struct notes *notes, const char *hash,
                     const struct token *keyword, const struct lexer *after);
/* Call for what follows each -D. It is `certain` if every driver takes it for a definition. */
void conditions_note_option(struct notes *notes, struct span definition, bool certain);
/* Call before each text, to forget what the one before defined. */
void conditions_begin_text(struct notes *notes);
/* Whether the present place is compiled, if its text is. */
enum truth conditions_truth(const struct conditions *conditions, const struct notes *notes);
/* Sets `notes->ignores_conditions` if any answer may have been wrong. */
void conditions_check(struct notes *notes);
