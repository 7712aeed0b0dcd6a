#include "store/entry.h"

#include <string.h>

static const char magic[8] = "clshim\0E";

static struct entry_header header_of(struct span entry)
{
    struct entry_header header;
    memcpy(&header, entry.data, sizeof header);
    return header;
}

struct digest entry_key(struct span entry)
{
    return header_of(entry).key;
}

struct span entry_body(struct span entry)
{
    return span_of(entry.data + sizeof(struct entry_header), entry.size - sizeof(struct entry_header));
}

static struct digest checksum_of(struct span entry, struct digest key)
{
    return digest_pair(key, digest_of(entry_body(entry)));
}

void entry_begin(struct buffer *entry)
{
    buffer_add(entry, &(struct entry_header){0}, sizeof(struct entry_header));
}

bool entry_seal(struct buffer *entry, struct digest key)
{
    if (entry->failed || entry->size > ENTRY_MAX_SIZE)
        return false;
    struct entry_header header = {.version = ENTRY_VERSION,
                                  .body_size = (uint32_t)(entry->size - sizeof header),
                                  .key = key,
                                  .checksum = checksum_of(buffer_span(entry), key)};
    memcpy(header.magic, magic, sizeof magic);
    memcpy(entry->data, &header, sizeof header);
    return true;
}

enum reason entry_check(struct span entry, const struct digest *key)
{
    if (entry.size < sizeof(struct entry_header) || entry.size > ENTRY_MAX_SIZE ||
        memcmp(entry.data, magic, sizeof magic) != 0)
        return REASON_DAMAGED;
    struct entry_header header = header_of(entry);
    if (header.version > ENTRY_VERSION)
        return REASON_NEWER_FORMAT;
    bool valid = header.version == ENTRY_VERSION && header.body_size == entry_body(entry).size &&
                 (!key || digest_equal(*key, header.key)) &&
                 digest_equal(header.checksum, checksum_of(entry, header.key));
    return valid ? REASON_NONE : REASON_DAMAGED;
}

static bool starts_like_entry(struct span bytes)
{
    return memcmp(bytes.data, magic, bytes.size < sizeof magic ? bytes.size : sizeof magic) == 0;
}

enum reason entry_join(struct buffer *file, struct digest key, bool may_be_cut)
{
    const size_t head = sizeof(struct entry_header);
    size_t joined = 0;
    for (struct span rest = buffer_span(file), part; rest.size;
         rest = span_of(rest.data + part.size, rest.size - part.size)) {
        part = span_of(rest.data, head + (rest.size < head ? 0 : header_of(rest).body_size));
        if (may_be_cut && joined && part.size > rest.size && starts_like_entry(rest))
            break;
        enum reason reason = entry_check(part.size <= rest.size ? part : rest, &key);
        if (reason || part.size == file->size)
            return reason;
        size_t skipped = joined ? head : 0;
        memmove(file->data + joined, part.data + skipped, part.size - skipped);
        joined += part.size - skipped;
    }
    buffer_truncate(file, joined);
    return joined && entry_seal(file, key) ? REASON_NONE : REASON_DAMAGED;
}

bool entry_next(struct span *rest, struct span *entry)
{
    while (rest->size >= sizeof(struct entry_header)) {
        *entry = span_of(rest->data, sizeof(struct entry_header) + header_of(*rest).body_size);
        bool valid = entry->size <= rest->size && entry_check(*entry, NULL) == REASON_NONE;
        size_t step = valid ? entry->size : 1;
        *rest = span_of(rest->data + step, rest->size - step);
        if (valid)
            return true;
    }
    return false;
}
