/* The entries of the user's cache, for the subcommands that look at them. */
#pragma once

#include "store/store.h"
#include "store/usage.h"

#include <argp.h>

#define CATALOG_WRITE_REMEDY "Mend that, or set CLSHIM_CACHE_DIR to a folder that you can write to."

struct catalog {
    struct store_item *items; /* most recently used first, until catalog_find sorts them by key */
    size_t count;
    uint64_t bytes;
    bool by_key;
};

/* Prints why if there is no cache folder that may be used. One that does not exist yet is empty. */
bool catalog_check(void);
/* Prints why if builds should be stored in the cache folder, and cannot. */
void catalog_warn_if_unwritable(void);
/* Checks, then lists. */
bool catalog_open(struct catalog *catalog);
void catalog_close(struct catalog *catalog);
/* A key or its start, as typed. Anything else is a usage error. */
struct span catalog_parse_key(const struct argp_state *state, const char *argument);
/* The one entry whose key begins so. Prints why if there is none, or several. */
const struct store_item *catalog_find(struct catalog *catalog, struct span start);
/* Reads an entry into an empty buffer, without marking it as used. */
enum reason catalog_read(const struct store_item *item, struct buffer *entry);
/* Prints what pruning did, and returns the exit status. */
int catalog_print_pruned(struct usage_pruned pruned, bool json);
