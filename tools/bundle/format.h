/* A cache as one file: a header, one zstd frame of entries that each follow their 32-bit size, and a trailer.
 * docs/format.md describes it. */
#pragma once

#include "tools/remote/secret.h"

#define BUNDLE_MAGIC "clshim\0B"
#define BUNDLE_VERSION 1
#define BUNDLE_PURPOSE "bundle"
#define BUNDLE_MAX_FILE_SIZE (UINT64_C(16) << 30)
#define BUNDLE_MAX_BYTES (UINT64_C(64) << 30)
#define BUNDLE_MAX_ENTRIES UINT64_C(10000000)

struct bundle_header {
    char magic[8];
    uint32_t version;
    uint32_t authenticated; /* 0 or 1 */
};

struct bundle_totals {
    uint64_t entries;
    uint64_t bytes;
};

struct bundle_trailer {
    struct bundle_totals totals;
    struct bundle_proof {
        unsigned char digest[32];   /* BLAKE2b-256 of all that comes before it */
        struct tag tag;             /* of the digest; zeros without a secret */
        unsigned char checksum[32]; /* of the digest and the tag, so that no byte goes unchecked */
    } proof;
};
