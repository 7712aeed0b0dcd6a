/* The envelope of an entry: a header with the format version, the key and a checksum, then a body of fields.
 * docs/format.md describes it; recipe/record.h says what the body holds. */
#pragma once

#include "base/reasons.h"
#include "store/fields.h"

#define ENTRY_VERSION 1
#define ENTRY_MAX_SIZE ((size_t)512 << 20)

struct entry_header {
    char magic[8];
    uint32_t version;
    uint32_t body_size;
    struct digest key;
    struct digest checksum;
};

/* Start an empty buffer, append the body's fields, then seal it. False if it failed or is too large. */
void entry_begin(struct buffer *entry);
bool entry_seal(struct buffer *entry, struct digest key);

/* Checks any bytes, and with `key` also that they are that key's entry. Returns REASON_NONE, REASON_DAMAGED
 * or REASON_NEWER_FORMAT. */
enum reason entry_check(struct span entry, const struct digest *key);
/* Checks the content of an entry's file, which may be followed by additions: further entries of that key,
 * whose fields count as its own. Leaves one entry with all the fields. With `may_be_cut`, a last addition
 * that ends early is left out, since its writer may have been killed. Returns as entry_check does. */
enum reason entry_join(struct buffer *file, struct digest key, bool may_be_cut);
/* The first valid entry in a run of bytes that may hold several, and debris; advances `rest` past it. */
bool entry_next(struct span *rest, struct span *entry);

/* For a valid entry. */
struct digest entry_key(struct span entry);
struct span entry_body(struct span entry);
