/* The one way in which the shim and the worker change an entry: lock it, read it, and then add to it or
 * replace it. Callers make sure that they may write (storing_is_allowed). */
#pragma once

#include "store/claim.h"

struct update {
    struct digest key;
    struct claim claim;
    struct buffer entry; /* sealed, with what was added; empty if there is none */
    bool is_own;         /* it is in our own folder, not only in a shared one */
};

/* Returns the entry's body, or an absent span. Others hold the lock only for a moment. */
struct span update_begin(struct update *update, struct digest key);
/* Adds fields to an entry that exists, without writing the rest of it again. The body moves. */
bool update_add(struct update *update, const struct buffer *fields);
/* Seals and stores another entry in its place. */
bool update_replace(struct update *update, struct buffer *entry);
void update_end(struct update *update);

/* All three steps, for an entry that keeps nothing of the old one. */
bool update_put(struct digest key, struct buffer *entry);
/* Call after any other write that counts toward the cache's size. */
void update_keep_within_limit(void);
