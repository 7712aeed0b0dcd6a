/* Expands the macros of an #include, once for each choice among their definitions. */
#pragma once

#include "scan/macros.h"

struct expanded {
    struct span name;
    /* It comes from certain definitions only, and takes no macro that has one to be undefined. */
    bool certain;
    /* It holds a word that we know no definition of, though the compiler might. */
    bool has_unknown_word;
};

/* Tells `found` of each name that could result. Each character that it handles takes one from `*budget`.
 * Returns REASON_MACRO_INCLUDE when that runs out, and for what it does not follow: a macro that may be
 * predefined, one that is variadic or meets itself, and characters beyond ASCII. */
enum reason expand_include(const struct macros *macros, const struct line *line, size_t *budget,
                           void (*found)(const struct expanded *name, void *context), void *context);
