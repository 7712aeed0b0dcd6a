#include "store/usage.h"

#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "store/folder.h"
#include "store/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "clshim-usage 1 "
#define DIGITS 20
#define LINE_SIZE (sizeof PREFIX - 1 + DIGITS + 1)
#define UNKNOWN (-1)
#define LOCK_PATIENCE (100 * MILLISECOND)
#define PENDING_AGE (24 * 3600 * SECOND)

static int64_t parse(const char *line)
{
    bool valid = strlen(line) == LINE_SIZE && span_starts_with(span_of_text(line), PREFIX) &&
                 strspn(line + strlen(PREFIX), "0123456789") == DIGITS;
    int64_t bytes = valid ? strtoll(line + strlen(PREFIX), NULL, 10) : UNKNOWN;
    return bytes < INT64_MAX / 2 ? bytes : UNKNOWN;
}

static int64_t read_estimate(void)
{
    struct buffer line = {0};
    int64_t bytes = folder_read("usage", LINE_SIZE, &line) ? parse(line.data) : UNKNOWN;
    buffer_free(&line);
    return bytes;
}

/* Adds `change` to the estimate, or to `if_unknown` when there is none. */
static void update(int64_t change, int64_t if_unknown)
{
    struct stat status;
    char line[LINE_SIZE + 1] = "";
    int fd = folder_open("usage", O_RDWR, &status);
    if (fd < 0)
        return;
    /* Without the lock an update may be lost, which the next pruning mends. */
    folder_lock(fd, LOCK_PATIENCE);
    int64_t bytes = pread(fd, line, LINE_SIZE, 0) > 0 ? parse(line) : UNKNOWN;
    bytes = bytes == UNKNOWN ? if_unknown : bytes;
    if (bytes != UNKNOWN) {
        snprintf(line, sizeof line, PREFIX "%020" PRId64 "\n", bytes + change > 0 ? bytes + change : 0);
        if (files_write(fd, 0, span_of(line, LINE_SIZE)) && (size_t)status.st_size > LINE_SIZE &&
            ftruncate(fd, LINE_SIZE) != 0)
            log_note("store: cannot mend the size estimate: %m");
    }
    folder_unlock_and_close(fd);
}

void usage_start_if_empty(void)
{
    FILES_PATH(path);
    if (folder_path(path, "entries") && access(path, F_OK) != 0)
        update(0, 0);
}

void usage_add(int64_t bytes)
{
    update(bytes, UNKNOWN);
}

bool usage_is_over_limit(void)
{
    int64_t bytes = read_estimate();
    return bytes == UNKNOWN || (uint64_t)bytes > settings.cache_max_size;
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
    result.orphans_removed = folder_sweep("tmp", USAGE_ORPHAN_AGE) + folder_sweep("locks", USAGE_ORPHAN_AGE) +
                             folder_sweep("pending", PENDING_AGE) + folder_sweep("overflow", PENDING_AGE);
    int64_t before = read_estimate();
    struct store_item *items;
    size_t count;
    uint64_t total = 0;
    result.failed = !store_list_with_pending(&items, &count);
    for (size_t i = 0; i < count; i++) {
        total += items[i].size;
        result.entries += !items[i].pending;
        result.bytes += items[i].pending ? 0 : items[i].size;
    }
    /* Going below the limit spares the next stores a listing each. */
    uint64_t target = total > limit ? limit - limit / 10 : limit;
    for (size_t i = count; i-- > 0;) {
        bool last_and_fits = i == 0 && total <= limit;
        if (((total > target && !last_and_fits) || items[i].used < used_before) && evict(&items[i], &result))
            total -= items[i].size;
    }
    free(items);
    /* As a difference, so that what others stored during the listing stays counted. */
    if (before == UNKNOWN)
        update((int64_t)total, 0);
    else
        update((int64_t)total - before, before);
    return result;
}
