/* Files of a driver's own cache that an entry carries, for what a binary cannot hold: rusticl's machine code,
 * and PoCL's kernels as they were launched. They are put back before the driver looks for them.
 *
 * On PoCL they are worth having without any binary: the driver then builds the source, and finds all of its
 * work done. */
#pragma once

#include "driver/quirks.h"
#include "store/claim.h"

#define CARRIED_MAX_SIZE ((size_t)64 << 20)

/* Whether an entry has nothing but these files to give, until the worker has added its binary. */
bool carried_is_all(struct span body);
/* The program's own folder in the driver's cache. Absent if the driver has none, or it is not known. */
struct span carried_folder(struct span body, const struct quirks *quirks);
/* False unless it has files, and all are in the driver's cache now. */
bool carried_restore(struct span body, const struct quirks *quirks);
/* The same, for a cache that the driver may not have made yet. */
bool carried_restore_into(struct span body, const struct quirks *quirks, const char *top);

/* The right to read an entry, add to it and write it again. Others hold it only for a moment. */
struct claim carried_claim(struct digest key);
/* Appends to `fields` those files that `body` lacks, from a list as own_cache_list gives it. Returns how
 * many.
 */
size_t carried_add(struct buffer *fields, struct span body, const struct quirks *quirks, const char *top,
                   struct span names);
/* Appends to an entry that has just got its binary what is still of use of an `old` body's files and shapes.
 */
void carried_keep(struct buffer *entry, struct span old, const struct quirks *quirks);

/* Whether a file of the entry has each of its kernels' names, as the program's own folder must. */
bool carried_names_kernels(struct span body);
/* How many of the entry's kernels have no file, and so were never launched. */
size_t carried_count_unlaunched(struct span body);
