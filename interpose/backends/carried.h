/* Files of a driver's own cache that an entry carries, for what a binary cannot hold: PoCL's kernels as they
 * were launched, Mesa's machine code, and NVIDIA's start-up kernels. Each back end takes only files that it
 * can show to have been made for that entry. */
#pragma once

#include "driver/quirks.h"
#include "recipe/update.h"

#define CARRIED_MAX_SIZE ((size_t)64 << 20)

/* Absent if the entry has no file of that name. */
struct span carried_find(struct span body, struct span name);
/* Appends a file to the `fields` that are to be added to `body`, unless it is empty or they would be too
 * large. */
bool carried_add(struct buffer *fields, struct span body, struct span name, struct span content);
/* Puts all of an entry's files into the driver's cache. False if one could not be. */
bool carried_restore(struct span body, const struct quirks *quirks, const char *top);
/* Adds `fields`, with so many new files, to the entry of an update, and has it uploaded. */
bool carried_store(struct update *update, const struct buffer *fields, size_t count);
/* Starts an entry that has no recipe, and will hold only files. */
void carried_begin_entry(struct buffer *entry, struct span manifest);
