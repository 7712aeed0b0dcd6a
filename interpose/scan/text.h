/* Reads one text for the scan: which files it names, and whether it does something that cannot be cached.
 * No text given here may be absent. */
#pragma once

#include "scan/scan.h"

/* How a text uses a name. */
enum scan_use {
    SCAN_AS_SOURCE = 1, /* the file is compiled, not only embedded or looked for */
    SCAN_ALWAYS = 2,    /* outside every #if */
};

/* What the texts of one scan have shown. Zero-initialised to nothing. */
struct scan_notes {
    struct scan_result result;
    /* For each name: a byte of `enum scan_use`, the name and a NUL. The walk takes them out. */
    struct buffer names;
    /* The string literals of the present text, joined. */
    struct buffer strings;
    /* The options ask for C++. */
    bool cxx;
    /* There is a ##, and a word that the name of a built-in macro could start with. */
    bool pastes;
    bool has_first_piece;
};

/* Keeps the first reason. */
void scan_refuse(struct scan_notes *notes, enum reason reason, struct span detail);
void scan_add_name(struct scan_notes *notes, struct span name, unsigned use);

void scan_text(struct scan_notes *notes, struct span text);
/* The argument of -D. */
void scan_definition(struct scan_notes *notes, struct span text);
/* Call last, with every text that was read: refuses if ## could make a built-in macro from their words. */
void scan_pasting(struct scan_notes *notes, const struct span *texts, size_t count);
