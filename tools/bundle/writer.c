#include "tools/bundle/writer.h"

#include "tools/common/cli.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

struct bundle_writer {
    crypto_generichash_state hash;
    FILE *out;
    const struct secret *secret;
    ZSTD_CCtx *compressor;
    struct bundle_totals totals;
    uint64_t file_size;
    int error;
    char chunk[128 << 10];
};

static void emit(struct bundle_writer *writer, const void *data, size_t size)
{
    writer->file_size += size;
    if (!writer->error && writer->file_size > BUNDLE_MAX_FILE_SIZE)
        writer->error = EFBIG;
    if (!writer->error && fwrite(data, 1, size, writer->out) != size)
        writer->error = errno;
}

static void emit_hashed(struct bundle_writer *writer, const void *data, size_t size)
{
    crypto_generichash_update(&writer->hash, data, size);
    emit(writer, data, size);
}

static void compress(struct bundle_writer *writer, struct span bytes, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (bool done = false; !done && !writer->error;) {
        ZSTD_outBuffer out = {writer->chunk, sizeof writer->chunk, 0};
        size_t unflushed = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
        if (ZSTD_isError(unflushed))
            writer->error = ENOMEM;
        emit_hashed(writer, out.dst, out.pos);
        done = directive == ZSTD_e_end ? unflushed == 0 : in.pos == in.size;
    }
}

struct bundle_writer *bundle_begin(FILE *out, const struct secret *secret)
{
    struct bundle_writer *writer =
        cli_need_memory(aligned_alloc(_Alignof(struct bundle_writer), sizeof *writer));
    *writer = (struct bundle_writer){
        .out = out, .secret = secret, .compressor = cli_need_memory(ZSTD_createCCtx())};
    if (sodium_init() < 0)
        writer->error = ENOSYS;
    crypto_generichash_init(&writer->hash, NULL, 0, crypto_generichash_BYTES);
    struct bundle_header header = {.version = BUNDLE_VERSION, .authenticated = secret != NULL};
    memcpy(header.magic, BUNDLE_MAGIC, sizeof header.magic);
    emit_hashed(writer, &header, sizeof header);
    return writer;
}

bool bundle_add(struct bundle_writer *writer, struct span entry)
{
    uint32_t size = (uint32_t)entry.size;
    writer->totals.entries++;
    writer->totals.bytes += size;
    if (writer->totals.entries > BUNDLE_MAX_ENTRIES || writer->totals.bytes > BUNDLE_MAX_BYTES)
        writer->error = EFBIG;
    compress(writer, span_of(&size, sizeof size), ZSTD_e_continue);
    compress(writer, entry, ZSTD_e_continue);
    errno = writer->error;
    return !writer->error;
}

bool bundle_end(struct bundle_writer *writer, struct bundle_totals *totals, uint64_t *file_size)
{
    struct bundle_proof proof = {0};
    compress(writer, span_of_text(""), ZSTD_e_end);
    emit_hashed(writer, &writer->totals, sizeof writer->totals);
    crypto_generichash_final(&writer->hash, proof.digest, sizeof proof.digest);
    if (writer->secret)
        proof.tag = secret_sign(writer->secret, BUNDLE_PURPOSE, span_of(proof.digest, sizeof proof.digest));
    crypto_generichash(proof.checksum, sizeof proof.checksum, (const unsigned char *)&proof,
                       offsetof(struct bundle_proof, checksum), NULL, 0);
    emit(writer, &proof, sizeof proof);
    int error = writer->error || fflush(writer->out) == 0 ? writer->error : errno;
    *totals = writer->totals;
    *file_size = writer->file_size;
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
    errno = error;
    return !error;
}
