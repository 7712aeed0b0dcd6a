/* File work in the cache that a driver keeps for itself. The back ends decide which files are whose.
 *
 * `top` is its folder, and a name is a path from there. Its first level is folders that only spread the rest.
 */
#pragma once

#include "driver/quirks.h"

#include <limits.h>

bool own_cache_is_off(const struct quirks *quirks);
/* Where it is or would be. False if we know nothing of this driver's. */
bool own_cache_place(const struct quirks *quirks, char top[PATH_MAX]);
/* The same, and false too if it is switched off. */
bool own_cache_name(const struct quirks *quirks, char top[PATH_MAX]);
/* The same, and false too if the driver has not made it. */
bool own_cache_find(const struct quirks *quirks, char top[PATH_MAX]);
/* Whether `size` more bytes would leave the driver ample room for what it has to compile itself. */
bool own_cache_has_room(const struct quirks *quirks, size_t size);
/* The clock that stamps files. */
uint64_t own_cache_now(void);

/* Calls `visit` with each path that lies exactly `depth` levels below a folder. */
void own_cache_each(const char *folder, unsigned depth, void (*visit)(const char *path, void *context),
                    void *context);
/* Whether a name is of the kind that entries carry. */
bool own_cache_carries(const struct quirks *quirks, struct span name);
/* Appends a file's content. */
bool own_cache_read(const char *top, struct span name, struct buffer *content);
/* Puts a file back, and returns whether it is there now. It does nothing for a name that is not carried. A
 * file that is there already stays, unless the driver checks nothing and the content differs. */
bool own_cache_add(const struct quirks *quirks, const char *top, struct span name, struct span content);
