#include "tools/bundle/reader.h"

#include "store/entry.h"
#include "tools/common/cli.h"

#include <sodium.h>
#include <string.h>
#include <zstd.h>

#define DAMAGED "it is damaged or cut short; copy it again"
#define MALFORMED "its content is malformed"

static struct bundle_header header_of(struct span bundle)
{
    struct bundle_header header;
    memcpy(&header, bundle.data, sizeof header);
    return header;
}

static struct bundle_trailer trailer_of(struct span bundle)
{
    struct bundle_trailer trailer;
    memcpy(&trailer, bundle.data + bundle.size - sizeof trailer, sizeof trailer);
    return trailer;
}

const char *bundle_check_header(struct span start)
{
    if (!start.size)
        return "it is empty";
    if (start.size < sizeof(struct bundle_header) ||
        memcmp(start.data, BUNDLE_MAGIC, sizeof header_of(start).magic) != 0)
        return "it is not a bundle made by `clshim export`";
    if (header_of(start).version > BUNDLE_VERSION)
        return "it has a newer format; import it with a newer clshim";
    return header_of(start).version == BUNDLE_VERSION && header_of(start).authenticated <= 1 ? NULL : DAMAGED;
}

static bool hashes_to(struct span bytes, const unsigned char expected[crypto_generichash_BYTES])
{
    unsigned char hash[crypto_generichash_BYTES];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)bytes.data, bytes.size, NULL, 0);
    return memcmp(hash, expected, sizeof hash) == 0;
}

static const char *check_proof(struct span bundle, const struct secret *secret)
{
    struct bundle_proof proof = trailer_of(bundle).proof;
    if (sodium_init() < 0)
        return "libsodium does not start";
    if (!hashes_to(span_of(&proof, offsetof(struct bundle_proof, checksum)), proof.checksum) ||
        !hashes_to(span_of(bundle.data, bundle.size - sizeof proof), proof.digest))
        return DAMAGED;
    if (secret && !header_of(bundle).authenticated)
        return "it is not authenticated, and CLSHIM_REMOTE_KEY_FILE is set; export it with the key, or unset "
               "the variable if you trust the file";
    if (secret &&
        !secret_verify(secret, BUNDLE_PURPOSE, span_of(proof.digest, sizeof proof.digest), &proof.tag))
        return "it fails authentication: it was made with another key, or altered";
    return NULL;
}

struct stream {
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer in;
    bool ended;
};

static bool read_exactly(struct stream *stream, void *room, size_t size)
{
    ZSTD_outBuffer out = {room, size, 0};
    while (out.pos < size && !stream->ended) {
        size_t before = stream->in.pos + out.pos;
        size_t hint = ZSTD_decompressStream(stream->decompressor, &out, &stream->in);
        stream->ended = hint == 0;
        if (ZSTD_isError(hint) || stream->in.pos + out.pos == before)
            break;
    }
    return out.pos == size;
}

static const char *read_entry(struct stream *stream, uint64_t bytes_left, struct buffer *entry)
{
    uint32_t size;
    if (!read_exactly(stream, &size, sizeof size))
        return MALFORMED;
    if (size > ENTRY_MAX_SIZE)
        return "it holds an entry larger than 512 MiB";
    buffer_truncate(entry, 0);
    if (size > bytes_left || !read_exactly(stream, cli_need_memory(buffer_extend(entry, size)), size))
        return MALFORMED;
    enum reason state = entry_check(buffer_span(entry), NULL);
    if (state == REASON_NEWER_FORMAT)
        return "it holds an entry of a newer format; import it with a newer clshim";
    return state == REASON_NONE ? NULL : "it holds a damaged entry";
}

const char *bundle_each(struct span bundle, bool (*take)(struct span entry, void *context), void *context)
{
    struct bundle_totals left = trailer_of(bundle).totals;
    struct stream stream = {
        .decompressor = cli_need_memory(ZSTD_createDCtx()),
        .in = {bundle.data, bundle.size - sizeof(struct bundle_trailer), sizeof(struct bundle_header)}};
    struct buffer entry = {0};
    const char *flaw = NULL;
    bool wanted = true;
    for (; left.entries && wanted; left.entries--) {
        flaw = read_entry(&stream, left.bytes, &entry);
        left.bytes -= entry.size;
        wanted = !flaw && (!take || take(buffer_span(&entry), context));
    }
    if (wanted && (left.bytes || read_exactly(&stream, &(char){0}, 1) || !stream.ended ||
                   stream.in.pos != stream.in.size))
        flaw = MALFORMED;
    buffer_free(&entry);
    ZSTD_freeDCtx(stream.decompressor);
    return flaw;
}

const char *bundle_check(struct span bundle, const struct secret *secret, struct bundle_totals *totals)
{
    const char *flaw = bundle_check_header(bundle);
    if (flaw)
        return flaw;
    if (bundle.size < sizeof(struct bundle_header) + sizeof(struct bundle_trailer))
        return DAMAGED;
    flaw = check_proof(bundle, secret);
    if (flaw)
        return flaw;
    *totals = trailer_of(bundle).totals;
    if (totals->entries > BUNDLE_MAX_ENTRIES || totals->bytes > BUNDLE_MAX_BYTES)
        return "it holds more than 64 GiB, or more than 10 million entries";
    return bundle_each(bundle, NULL, NULL);
}
