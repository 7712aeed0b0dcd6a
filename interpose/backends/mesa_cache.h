/* The two forms of Mesa's cache: a file for each item or, from 24.2 to 25.1, a database. An item has a name
 * that Mesa made from all that it depends on, and a checksum. */
#pragma once

#include "driver/quirks.h"

#include <limits.h>

struct mesa_cache {
    const struct quirks *quirks;
    bool is_database;
    char top[PATH_MAX];
};

/* False if it is switched off, or Mesa has not made it. */
bool mesa_cache_find(struct mesa_cache *cache, const struct quirks *quirks);
/* Whether it holds so little that it is a container's or a new home's. */
bool mesa_cache_is_new(const struct mesa_cache *cache);

struct mesa_item {
    struct span name;
    struct span content; /* absent if it has yet to be read from its file */
    bool is_whole;       /* false while Mesa is still writing it */
};

/* For a new cache: visits each item, and returns how many bytes were written to make them all. */
uint64_t mesa_cache_each(const struct mesa_cache *cache, void (*visit)(struct mesa_item item, void *context),
                         void *context);
/* Adds an item unless it is there, and returns how many bytes that took. */
uint64_t mesa_cache_add(const struct mesa_cache *cache, struct span name, struct span content);
