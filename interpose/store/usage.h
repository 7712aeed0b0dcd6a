/* The size limit: whether the cache is over it, and pruning. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* Also true when the estimate is lost, since pruning restores it. */
bool usage_is_over_limit(void);

struct usage_pruned {
    size_t entries_removed;
    uint64_t bytes_removed;
    size_t orphans_removed;
    size_t entries;
    uint64_t bytes;
    bool failed; /* something could not be listed or removed */
};

/* Moves an entry of this size from those that are left to those that were removed. */
void usage_count_removed(struct usage_pruned *result, uint64_t size);
/* Removes orphans, entries last used before the wall-clock time `used_before` and, if the rest exceed
 * `limit`, the least recently used down to nine tenths of it. Pending entries take their turn with the
 * others, and are counted as orphans. */
struct usage_pruned usage_prune(uint64_t limit, uint64_t used_before);
