#include "tools/remote/envelope.h"

#include "store/entry.h"

#include <stdio.h>
#include <string.h>
#include <zstd.h>

#define PURPOSE "entry"

static const char magic[8] = "clshim\0R";

struct header {
    char magic[8];
    uint32_t version;
    uint32_t entry_size;
    struct digest key;
};

struct envelope_name envelope_name(const struct secret *secret, struct digest key)
{
    struct envelope_name name;
    snprintf(name.text, sizeof name.text, "clshim-%d-%d-%s-%s", ENVELOPE_VERSION, ENTRY_VERSION,
             secret->fingerprint, digest_text(key).text);
    return name;
}

bool envelope_seal(const struct secret *secret, struct span entry, struct buffer *envelope)
{
    struct header header = {
        .version = ENVELOPE_VERSION, .entry_size = (uint32_t)entry.size, .key = entry_key(entry)};
    memcpy(header.magic, magic, sizeof magic);
    buffer_add(envelope, &header, sizeof header);
    size_t room = ZSTD_compressBound(entry.size);
    char *frame = buffer_extend(envelope, room);
    if (!frame)
        return false;
    size_t size = ZSTD_compress(frame, room, entry.data, entry.size, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return false;
    buffer_truncate(envelope, sizeof header + size);
    struct tag tag = secret_sign(secret, PURPOSE, buffer_span(envelope));
    buffer_add(envelope, &tag, sizeof tag);
    return !envelope->failed && envelope->size <= ENVELOPE_MAX_SIZE;
}

const char *envelope_open(const struct secret *secret, struct digest key, struct span envelope,
                          struct buffer *entry)
{
    struct header header;
    if (envelope.size < sizeof header + sizeof(struct tag) || memcmp(envelope.data, magic, sizeof magic) != 0)
        return "it is not an entry";
    /* Nothing else is believed, and the decompressor sees nothing, before this. */
    struct span covered = span_of(envelope.data, envelope.size - sizeof(struct tag));
    if (!secret_verify(secret, PURPOSE, covered, covered.data + covered.size))
        return "it fails authentication";
    memcpy(&header, envelope.data, sizeof header);
    if (header.version != ENVELOPE_VERSION)
        return "it has another format version";
    if (!digest_equal(header.key, key))
        return "it belongs to another key";
    char *room = header.entry_size <= ENTRY_MAX_SIZE ? buffer_extend(entry, header.entry_size) : NULL;
    if (room &&
        ZSTD_decompress(room, entry->size, covered.data + sizeof header, covered.size - sizeof header) ==
            entry->size &&
        entry_check(buffer_span(entry), &key) == REASON_NONE)
        return NULL;
    buffer_free(entry);
    return room ? "its content is damaged" : "it is too large";
}
