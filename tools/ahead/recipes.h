/* Chooses what `clshim warm` builds, from the entries of the cache and of the shared folders. */
#pragma once

#include "base/digest.h"

#include <glib.h>

struct recipes_filter {
    const char *application; /* a name, in any case; NULL for all */
    uint64_t used_since;     /* by the wall clock; 0 for all but abandoned edits */
};

/* It stands for all entries that differ only in the device, the driver or the headers' content. */
struct recipes_item {
    char *path;
    struct digest key;
    uint64_t variables; /* stands for those that the entry was built with */
    uint64_t build_ns;
    uint64_t used; /* last, by an application */
};

/* An array of items, with equal variables side by side, and then the slowest first. */
GArray *recipes_choose(struct recipes_filter filter, size_t *abandoned);
