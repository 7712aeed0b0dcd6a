#include "tools/remote/secret.h"

#include "base/files.h"
#include "base/settings.h"

#include <errno.h>
#include <glib.h>
#include <sodium.h>
#include <string.h>

#define HOW_TO_MAKE "make one with `head -c 32 /dev/urandom | base64 >FILE` and give every node a copy"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Editors and secret stores add and drop these, and two copies must still agree. */
static struct span without_decoration(struct span content)
{
    if (span_starts_with(content, BYTE_ORDER_MARK))
        content = span_of(content.data + strlen(BYTE_ORDER_MARK), content.size - strlen(BYTE_ORDER_MARK));
    return span_trim(content);
}

/* 32 random bytes that happen to end in a newline are still 32 bytes. */
static size_t length_of(struct span content)
{
    bool text = g_utf8_validate(content.data, (gssize)content.size, NULL);
    return text ? without_decoration(content).size : content.size;
}

static void derive(struct secret *secret, struct span content)
{
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof secret->key);
    /* A secret of several lines, such as a PEM file, is the same with either kind of line end. */
    for (size_t i = 0; i < content.size; i++) {
        if (!span_starts_with(span_of(content.data + i, content.size - i), "\r\n"))
            crypto_generichash_update(&state, (const unsigned char *)content.data + i, 1);
    }
    crypto_generichash_final(&state, secret->key, sizeof secret->key);
    struct tag tag = secret_sign(secret, "fingerprint", span_of_text(""));
    sodium_bin2hex(secret->fingerprint, sizeof secret->fingerprint, tag.bytes,
                   sizeof secret->fingerprint / 2);
}

/* The path is left out of the messages: people do put the secret itself in the variable. */
static bool read_key_file(struct buffer *content, struct buffer *problem)
{
    if (!settings.remote_key_file) {
        buffer_printf(problem, "CLSHIM_REMOTE_KEY_FILE is not set, and entries are code that must be "
                               "authenticated. Name a key file: " HOW_TO_MAKE);
        return false;
    }
    if (!files_read(settings.remote_key_file, SECRET_MAX_SIZE, content)) {
        buffer_printf(problem, "cannot read the key file that CLSHIM_REMOTE_KEY_FILE names: %s",
                      errno == EINVAL  ? "it is not a regular file"
                      : errno == EFBIG ? "it is larger than 1 MiB"
                                       : strerror(errno));
        return false;
    }
    size_t length = length_of(buffer_span(content));
    if (length < SECRET_MIN_SIZE)
        buffer_printf(
            problem,
            "the key file that CLSHIM_REMOTE_KEY_FILE names is too short, with a secret of %zu bytes "
            "where %d are needed: " HOW_TO_MAKE,
            length, SECRET_MIN_SIZE);
    return length >= SECRET_MIN_SIZE;
}

bool secret_load(struct secret *secret, struct buffer *problem)
{
    if (sodium_init() < 0) {
        buffer_printf(problem, "libsodium does not start");
        return false;
    }
    struct buffer content = {0};
    bool usable = read_key_file(&content, problem);
    if (usable)
        derive(secret, without_decoration(buffer_span(&content)));
    if (content.data)
        sodium_memzero(content.data, content.size);
    buffer_free(&content);
    return usable;
}

struct tag secret_sign(const struct secret *secret, const char *purpose, struct span message)
{
    struct tag tag;
    crypto_generichash_state state;
    crypto_generichash_init(&state, secret->key, sizeof secret->key, sizeof tag.bytes);
    crypto_generichash_update(&state, (const unsigned char *)purpose, strlen(purpose) + 1);
    crypto_generichash_update(&state, (const unsigned char *)message.data, message.size);
    crypto_generichash_final(&state, tag.bytes, sizeof tag.bytes);
    return tag;
}

bool secret_verify(const struct secret *secret, const char *purpose, struct span message, const void *tag)
{
    struct tag expected = secret_sign(secret, purpose, message);
    return sodium_memcmp(expected.bytes, tag, sizeof expected.bytes) == 0;
}
