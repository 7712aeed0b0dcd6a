/* Every definition that the options and the texts give each macro. Conditions and order are ignored here, so
 * any of them could be in force at an #include, or none. */
#pragma once

#include "scan/notes.h"
#include "scan/table.h"

struct definition {
    /* What follows the name, without splices. */
    struct line line;
    /* Another definition of the same name. */
    const struct definition *next;
};

/* Set `predefined` to the `possible` of struct scan_macros, and zero the rest. */
struct macros {
    const char *predefined;
    struct table by_name;
    struct table by_text;
    struct buffer spelled;
};

void macros_define(struct macros *macros, const struct line *line);
/* The first of a name's definitions, or NULL. */
const struct definition *macros_find(const struct macros *macros, struct span name);
/* Whether a compiler may define this name by itself. */
bool macros_may_be_predefined(const struct macros *macros, struct span name, bool is_called);
bool macros_failed(const struct macros *macros);
void macros_free(struct macros *macros);
