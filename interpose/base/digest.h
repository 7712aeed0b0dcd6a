/* XXH3 digests: keys, checksums and content hashes. They detect accidents, not forgery. */
#pragma once

#include "base/bytes.h"

struct digest {
    uint8_t bytes[16];
};

struct digest_text {
    char text[33];
};

struct digest digest_of(struct span span);
/* The digest of two digests, in order. */
struct digest digest_pair(struct digest first, struct digest second);
/* The digest of the pieces joined, without joining them in memory. */
struct digest digest_of_pieces(const struct span *pieces, size_t count);
/* For hash tables and "did it change". */
uint64_t digest_short(const void *data, size_t size);
bool digest_equal(struct digest a, struct digest b);
struct digest_text digest_text(struct digest digest);
/* Takes exactly 32 hexadecimal digits, in either case. */
bool digest_parse(const char *text, struct digest *digest);
