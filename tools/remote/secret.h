/* The fleet's shared secret, from CLSHIM_REMOTE_KEY_FILE, and the tags that prove knowledge of it. */
#pragma once

#include "base/bytes.h"

#define SECRET_MIN_SIZE 32
#define SECRET_MAX_SIZE ((size_t)1 << 20)

struct secret {
    unsigned char key[32];
    char fingerprint[9]; /* tells secrets apart, and may be shown */
};

struct tag {
    unsigned char bytes[32];
};

/* False if there is no usable secret; then appends the cause and the fix to `problem`. */
bool secret_load(struct secret *secret, struct buffer *problem);
/* Keyed BLAKE2b-256 of `purpose`, a NUL and `message`: a tag made for one purpose is useless for another. */
struct tag secret_sign(const struct secret *secret, const char *purpose, struct span message);
/* `tag` points at the bytes of one, at any alignment. */
bool secret_verify(const struct secret *secret, const char *purpose, struct span message, const void *tag);
