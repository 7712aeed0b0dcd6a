/* Names for an offset in a file of code, from libdw. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The texts are interned, and NULL if unknown. */
struct symbol {
    const char *function;
    const char *file;
    int line;
};

/* NULL unless the file is there and has this build ID, in hexadecimal. */
struct symbols *symbols_open(const char *path, const char *build_id);
/* Takes NULL too. */
void symbols_close(struct symbols *symbols);
/* Appends at least one struct symbol: what was inlined at the offset first, and the real function last. */
void symbols_find(struct symbols *symbols, uint64_t offset, GArray *found);
