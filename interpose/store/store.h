/* Entries on disk, by key. Callers make sure that the folder is not unsafe (folder_check).
 *
 * The shim and the worker change entries only through recipe/update.h. */
#pragma once

#include "store/entry.h"

#include <limits.h>

/* Reads and verifies an entry from our own folder, and marks it as used now. Fills an empty buffer and
 * returns REASON_NONE, or says why not: absent, damaged, of a newer format, or unreadable. */
enum reason store_read(struct digest key, struct buffer *entry);
/* The same, and then from each of CLSHIM_SHARED_DIRS. */
enum reason store_search(struct digest key, struct buffer *entry);
/* Reads and verifies a file that should hold the entry of `key`, without marking it. Here an addition that
 * was cut short counts as damage. */
enum reason store_read_file(const char *path, struct digest key, struct buffer *entry);

/* Stores a sealed entry under its key. Check usage_is_over_limit afterwards. */
bool store_write(struct span entry);
/* Appends a sealed addition (see entry_join) to the file of its key, which must be there and whole. */
bool store_append(struct span addition);
/* What a file of this size counts as toward the limit: whole blocks. */
uint64_t store_room_for(uint64_t size);
/* Whether our own folder has a file for the key. */
bool store_has(struct digest key);
/* False, with errno, if it is still there. */
bool store_remove(struct digest key);

/* A pending file is a job for the worker. It is sealed like an entry, and counts toward the size limit. */
bool store_write_pending(struct span entry);
bool store_has_pending(struct digest key);
bool store_read_pending(struct digest key, struct buffer *entry);
void store_remove_pending(struct digest key);

struct store_item {
    struct digest key;
    uint64_t size;
    uint64_t used; /* wall-clock time of the last write or hit */
    bool pending;
};

/* Our own entries, most recently used first; free the array. False if they could not all be listed. */
bool store_list(struct store_item **items, size_t *count);
/* The same, with the pending files among them, or with only those. */
bool store_list_with_pending(struct store_item **items, size_t *count);
bool store_list_pending(struct store_item **items, size_t *count);
/* Visits every file that may hold a recipe: our own entries, the pending ones, and those of shared
 * folders. */
void store_each_file(void (*visit)(const char *path, struct digest key, void *context), void *context);
/* Where our own entry for a key is, or would be. */
bool store_path(struct digest key, char path[PATH_MAX]);
bool store_item_path(const struct store_item *item, char path[PATH_MAX]);
