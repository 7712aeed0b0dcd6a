/* The entries that this process used last, so that building a program again does not touch the disk. */
#pragma once

#include "base/digest.h"

#define RECENT_MAX_ENTRIES 256
#define RECENT_MAX_BYTES ((size_t)32 << 20)

/* A verified entry, shared by reference count. */
struct recent_entry;

/* Takes over the buffer and keeps it under its key, if it fits. Returns a reference; NULL without memory. */
struct recent_entry *recent_add(struct buffer *entry);
/* A reference, or NULL. */
struct recent_entry *recent_find(struct digest key);
void recent_forget(struct digest key);

struct span recent_body(const struct recent_entry *entry);
struct recent_entry *recent_retain(struct recent_entry *entry);
/* Takes NULL too. */
void recent_release(struct recent_entry *entry);
