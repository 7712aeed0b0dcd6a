#include "tools/remote/envelope.h"

#include "store/entry.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <zstd.h>

#define NONCE_SIZE crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define MAC_SIZE crypto_aead_xchacha20poly1305_ietf_ABYTES

static const char magic[8] = "clshim\0R";

struct header {
    char magic[8];
    uint32_t version;
    uint32_t entry_size;
    struct digest key;
};

struct envelope_name envelope_name(const struct secret *secret, struct digest key,
                                   enum envelope_version version)
{
    struct envelope_name name;
    snprintf(name.text, sizeof name.text, "clshim-%d-%d-%s-%s", (int)version, ENTRY_VERSION,
             secret->fingerprint, digest_text(key).text);
    return name;
}

static struct tag cipher_key(const struct secret *secret)
{
    return secret_sign(secret, "encryption", span_of_text(""));
}

bool envelope_seal(const struct secret *secret, struct span entry, struct buffer *envelope)
{
    struct header header = {
        .version = ENVELOPE_ENCRYPTED, .entry_size = (uint32_t)entry.size, .key = entry_key(entry)};
    memcpy(header.magic, magic, sizeof magic);
    buffer_add(envelope, &header, sizeof header);
    size_t room = ZSTD_compressBound(entry.size);
    unsigned char *nonce = (unsigned char *)buffer_extend(envelope, NONCE_SIZE + room + MAC_SIZE);
    if (!nonce)
        return false;
    unsigned char *frame = nonce + NONCE_SIZE;
    size_t size = ZSTD_compress(frame, room, entry.data, entry.size, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return false;
    randombytes_buf(nonce, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(frame, NULL, frame, size, (const unsigned char *)&header,
                                               sizeof header, NULL, nonce, cipher_key(secret).bytes);
    buffer_truncate(envelope, sizeof header + NONCE_SIZE + size + MAC_SIZE);
    return envelope->size <= ENVELOPE_MAX_SIZE;
}

/* These two fill an empty buffer with the zstd frame. False if the envelope fails authentication. */
static bool decrypt(const struct secret *secret, struct span envelope, struct buffer *frame)
{
    const unsigned char *header = (const unsigned char *)envelope.data,
                        *nonce = header + sizeof(struct header);
    size_t size = envelope.size - sizeof(struct header) - NONCE_SIZE;
    unsigned char *room = (unsigned char *)buffer_extend(frame, size - MAC_SIZE);
    return room && crypto_aead_xchacha20poly1305_ietf_decrypt(room, NULL, NULL, nonce + NONCE_SIZE, size,
                                                              header, sizeof(struct header), nonce,
                                                              cipher_key(secret).bytes) == 0;
}

static bool verify_plain(const struct secret *secret, struct span envelope, struct buffer *frame)
{
    size_t size = envelope.size - sizeof(struct tag);
    buffer_add(frame, envelope.data + sizeof(struct header), size - sizeof(struct header));
    return secret_verify(secret, "entry", span_of(envelope.data, size), envelope.data + size);
}

static const char *unpack(const struct header *header, struct digest key, struct span frame,
                          struct buffer *entry)
{
    if (!digest_equal(header->key, key))
        return "it belongs to another key";
    char *room = header->entry_size <= ENTRY_MAX_SIZE ? buffer_extend(entry, header->entry_size) : NULL;
    if (room && ZSTD_decompress(room, entry->size, frame.data, frame.size) == entry->size &&
        entry_check(buffer_span(entry), &key) == REASON_NONE)
        return NULL;
    buffer_free(entry);
    return room ? "its content is damaged" : "it is too large";
}

const char *envelope_open(const struct secret *secret, struct digest key, struct span envelope,
                          struct buffer *entry)
{
    struct header header;
    if (envelope.size <= sizeof header + NONCE_SIZE + MAC_SIZE ||
        memcmp(envelope.data, magic, sizeof magic) != 0)
        return "it is not an entry";
    memcpy(&header, envelope.data, sizeof header);
    if (header.version != ENVELOPE_PLAIN && header.version != ENVELOPE_ENCRYPTED)
        return "it has another format version";
    /* The decompressor sees nothing that is not authenticated. */
    struct buffer frame = {0};
    bool genuine = (header.version == ENVELOPE_PLAIN ? verify_plain : decrypt)(secret, envelope, &frame);
    const char *flaw = genuine ? unpack(&header, key, buffer_span(&frame), entry) : "it fails authentication";
    buffer_free(&frame);
    return flaw;
}
