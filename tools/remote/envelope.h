/* An entry as a server holds it: a header, and the entry compressed and encrypted. docs/remote.md describes
 * the format. */
#pragma once

#include "base/digest.h"
#include "tools/remote/secret.h"

#define ENVELOPE_MAX_SIZE ((size_t)128 << 20)

enum envelope_version {
    ENVELOPE_PLAIN = 1, /* authenticated only; it is read, and no longer written */
    ENVELOPE_ENCRYPTED = 2,
};

struct envelope_name {
    char text[80];
};

/* What the server calls it. Fleets with other secrets or formats get other names, so they can share a server
 * without replacing each other's entries. */
struct envelope_name envelope_name(const struct secret *secret, struct digest key,
                                   enum envelope_version version);

/* Fills an empty buffer from a valid entry. False if the result would be too large. */
bool envelope_seal(const struct secret *secret, struct span entry, struct buffer *envelope);
/* Takes any bytes. Fills an empty buffer with the key's valid entry and returns NULL, or says what is wrong.
 */
const char *envelope_open(const struct secret *secret, struct digest key, struct span envelope,
                          struct buffer *entry);
