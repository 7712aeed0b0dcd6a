/* Reads build options for the scan: search folders, forced includes, the language and macro definitions.
 *
 * Drivers split options into words in different ways, so the result is the union of all of those ways. */
#pragma once

#include "scan/notes.h"

enum definition_kind {
    DEFINITION_CERTAIN = 1, /* as a shell splits the options */
    DEFINITION_POSSIBLE,    /* as they are split in another way */
    DEFINITION_TAIL,        /* a stray word, which to some driver may be more of the definition before it */
};

/* Zero-initialised to none. Both lists may hold a text twice. */
struct options {
    /* As in struct scan_input. */
    bool quotes_end_words;
    /* Texts that each end in a NUL. */
    struct buffer folders;
    /* For each: a byte of `enum definition_kind`, the definition as #define would have it, and a NUL. */
    struct buffer definitions;
    /* Drivers may split them in different ways. */
    bool ambiguous;
};

/* Appends to `options`, and to `movable` (see struct scan_input) unless that is NULL. Forced includes, the
 * language and any reason go to `notes`. */
void options_read(struct options *options, struct notes *notes, struct span text, struct buffer *movable);
bool options_failed(const struct options *options);
void options_free(struct options *options);
