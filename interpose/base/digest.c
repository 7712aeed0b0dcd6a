#include "base/digest.h"

#include <string.h>

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

static const char hex_digits[] = "0123456789abcdef";

static struct digest canonical(XXH128_hash_t hash)
{
    XXH128_canonical_t bytes;
    struct digest digest;
    XXH128_canonicalFromHash(&bytes, hash);
    memcpy(digest.bytes, bytes.digest, sizeof digest.bytes);
    return digest;
}

struct digest digest_of(struct span span)
{
    return canonical(XXH3_128bits(span.data, span.size));
}

struct digest digest_pair(struct digest first, struct digest second)
{
    const struct digest both[] = {first, second};
    return digest_of(span_of(both, sizeof both));
}

struct digest digest_of_pieces(const struct span *pieces, size_t count)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    for (size_t i = 0; i < count; i++)
        XXH3_128bits_update(&state, pieces[i].data, pieces[i].size);
    return canonical(XXH3_128bits_digest(&state));
}

uint64_t digest_short(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

bool digest_equal(struct digest a, struct digest b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

struct digest_text digest_text(struct digest digest)
{
    struct digest_text out = {{0}};
    for (size_t i = 0; i < sizeof digest.bytes; i++) {
        out.text[2 * i] = hex_digits[digest.bytes[i] >> 4];
        out.text[2 * i + 1] = hex_digits[digest.bytes[i] & 15];
    }
    return out;
}

bool digest_parse(const char *text, struct digest *digest)
{
    size_t digits = 2 * sizeof digest->bytes;
    if (strspn(text, "0123456789abcdefABCDEF") != digits || text[digits])
        return false;
    *digest = (struct digest){{0}};
    for (size_t i = 0; i < digits; i++) {
        int value = text[i] <= '9' ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10;
        digest->bytes[i / 2] = (uint8_t)(digest->bytes[i / 2] << 4 | value);
    }
    return true;
}
