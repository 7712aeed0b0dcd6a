/* The entries that this process used last, so that building a program again does not touch the disk. */
#pragma once

#include "base/digest.h"

#define MEMORY_MAX_ENTRIES 256
#define MEMORY_MAX_BYTES ((size_t)32 << 20)

/* A verified entry, shared by reference count. */
struct memory_entry;

/* Takes over the buffer and keeps it under its key, if it fits. Returns a reference; NULL without memory. */
struct memory_entry *memory_add(struct buffer *entry);
/* A reference, or NULL. */
struct memory_entry *memory_find(struct digest key);
void memory_forget(struct digest key);

struct span memory_body(const struct memory_entry *entry);
/* Nanoseconds since it was added. */
uint64_t memory_age(const struct memory_entry *entry);
struct memory_entry *memory_retain(struct memory_entry *entry);
/* Takes NULL too. */
void memory_release(struct memory_entry *entry);
