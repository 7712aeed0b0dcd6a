/* The cache that a driver keeps for itself. We read files from it and add files to it, and never change one.
 *
 * `top` is its folder, and a name is a path from there. Its first level is folders that only spread the rest.
 * Times are those of own_cache_now. */
#pragma once

#include "driver/quirks.h"

#include <limits.h>

bool own_cache_is_off(const struct quirks *quirks);
/* False if we know nothing of this driver's, or it is switched off, or the driver has not made it. */
bool own_cache_find(const struct quirks *quirks, char top[PATH_MAX]);
/* Whether it holds so little that it is a container's or a new home's. */
bool own_cache_is_new(const char *top);
/* For a driver with start-up kernels: whether its cache is on, and empty or not yet made. */
bool own_cache_find_empty(const struct quirks *quirks, char top[PATH_MAX]);
/* The clock that stamps files. */
uint64_t own_cache_now(void);

/* Appends the name and a NUL of each file worth carrying that the driver has written `since` then: in one
 * program's folder, or with an absent `folder` anywhere. */
void own_cache_list(const struct quirks *quirks, const char *top, struct span folder, uint64_t since,
                    struct buffer *names);
/* Appends a file's content. False if it cannot be read, or could mislead the driver elsewhere. */
bool own_cache_read(const struct quirks *quirks, const char *top, const char *name, struct buffer *content);
/* Does nothing if the name is not one that is carried. Returns whether the file is there now. */
bool own_cache_add(const struct quirks *quirks, const char *top, struct span name, struct span content);

/* For a driver that has a folder for each program. */

/* So that the next function can tell, on every version of the driver. */
bool own_cache_add_use_mark(const struct quirks *quirks, const char *top, struct span folder);
/* Whether a build has ended in this folder `since` then. */
bool own_cache_was_used(const struct quirks *quirks, const char *top, struct span folder, uint64_t since);
/* Appends the folder of a build that ran from `since` to `end`. False if that cannot be told. */
bool own_cache_find_used(const struct quirks *quirks, const char *top, uint64_t since, uint64_t end,
                         struct buffer *folder);
