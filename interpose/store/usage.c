#include "store/usage.h"

#include "base/settings.h"
#include "store/estimate.h"
#include "store/folder.h"
#include "store/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define PENDING_AGE (24 * 3600 * SECOND)
#define UPLOAD_AGE (90 * PENDING_AGE)

bool usage_is_over_limit(void)
{
    int64_t bytes = estimate_read();
    return bytes == ESTIMATE_UNKNOWN || (uint64_t)bytes > settings.cache_max_size;
}

void usage_count_removed(struct usage_pruned *result, uint64_t size)
{
    result->entries--;
    result->bytes -= size;
    result->entries_removed++;
    result->bytes_removed += size;
}

static bool evict(const struct store_item *item, struct usage_pruned *result)
{
    FILES_PATH(path);
    if (!store_item_path(item, path) || (remove(path) != 0 && errno != ENOENT)) {
        result->failed = true;
        return false;
    }
    if (item->pending)
        result->orphans_removed++;
    else
        usage_count_removed(result, item->size);
    return true;
}

struct usage_pruned usage_prune(uint64_t limit, uint64_t used_before)
{
    struct usage_pruned result = {0};
    if (folder_check() != FOLDER_USABLE)
        return result;
    result.orphans_removed = folder_sweep("tmp", FOLDER_ORPHAN_AGE) +
                             folder_sweep("locks", FOLDER_ORPHAN_AGE) + folder_sweep("pending", PENDING_AGE);
    folder_sweep("uploaded", PENDING_AGE);
    folder_sweep("uploads", UPLOAD_AGE);
    int64_t before = estimate_read();
    struct store_item *items;
    size_t count;
    uint64_t total = 0;
    result.failed = !store_list_with_pending(&items, &count);
    for (size_t i = 0; i < count; i++) {
        total += store_room_for(items[i].size);
        result.entries += !items[i].pending;
        result.bytes += items[i].pending ? 0 : items[i].size;
    }
    /* Going below the limit spares the next stores a listing each. */
    uint64_t target = total > limit ? limit - limit / 10 : limit;
    for (size_t i = count; i-- > 0;) {
        bool last_and_fits = i == 0 && total <= limit;
        if (((total > target && !last_and_fits) || items[i].used < used_before) && evict(&items[i], &result))
            total -= store_room_for(items[i].size);
    }
    free(items);
    estimate_correct(before, total);
    return result;
}
