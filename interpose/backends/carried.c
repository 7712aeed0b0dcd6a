#include "backends/carried.h"

#include "base/clock.h"
#include "base/files.h"
#include "driver/own_cache.h"
#include "recipe/binaries.h"
#include "recipe/recipe.h"
#include "store/entry.h"

#include <string.h>

#define CLAIM_PATIENCE (200 * MILLISECOND)

bool carried_is_all(struct span body)
{
    return !fields_find(body, RECORD_BINARY).data && !fields_number(body, RECORD_REFUSED);
}

struct span carried_folder(struct span body, const struct quirks *quirks)
{
    struct span binary = fields_find(body, RECORD_BINARY);
    if (!quirks->own_cache.use_mark)
        return span_of(NULL, 0);
    return binary.data ? binaries_folder(binary) : fields_find(body, RECORD_OWN_FOLDER);
}

bool carried_restore_into(struct span body, const struct quirks *quirks, const char *top)
{
    bool restored = true;
    FIELDS_EACH (file, body) {
        if (file.tag == RECORD_FILE && restored)
            restored = own_cache_add(quirks, top, fields_find(file.value, PAIR_NAME),
                                     fields_find(file.value, PAIR_VALUE));
    }
    return restored;
}

bool carried_restore(struct span body, const struct quirks *quirks)
{
    if (!fields_find(body, RECORD_FILE).data)
        return false;
    FILES_PATH(top);
    /* Without a binary, only the mark will tell whether the driver used the files. */
    struct span folder = carried_is_all(body) ? carried_folder(body, quirks) : span_of(NULL, 0);
    return own_cache_find(quirks, top) && carried_restore_into(body, quirks, top) &&
           (!folder.size || own_cache_add_use_mark(quirks, top, folder));
}

/* Not the key's own claim, which is held for a whole compile. */
struct claim carried_claim(struct digest key)
{
    return claim_take(digest_pair(key, key), CLAIM_PATIENCE);
}

/* A binary lists its files by their paths from the program's folder. */
static bool is_in_binary(struct span body, const struct quirks *quirks, struct span name)
{
    struct span binary = fields_find(body, RECORD_BINARY), folder = carried_folder(body, quirks);
    return binary.data && folder.data && name.size > folder.size &&
           (quirks_match_any(quirks->own_cache.in_every_binary, name) ||
            memmem(binary.data, binary.size, name.data + folder.size, name.size - folder.size));
}

static bool has_file(struct span body, struct span name)
{
    FIELDS_EACH (file, body) {
        if (file.tag == RECORD_FILE && span_equal(fields_find(file.value, PAIR_NAME), name))
            return true;
    }
    return false;
}

size_t carried_add(struct buffer *fields, struct span body, const struct quirks *quirks, const char *top,
                   struct span names)
{
    size_t count = 0, size = 0;
    FIELDS_EACH (file, body)
        size += file.tag == RECORD_FILE ? file.value.size : 0;
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        struct span name = span_of_text(names.data + at);
        struct buffer content = {0};
        if (!has_file(body, name) && !is_in_binary(body, quirks, name) &&
            own_cache_read(quirks, top, name.data, &content) && content.size &&
            size + content.size <= CARRIED_MAX_SIZE) {
            recipe_add_pair(fields, RECORD_FILE, name, buffer_span(&content));
            size += content.size;
            count++;
        }
        buffer_free(&content);
    }
    return count;
}

void carried_keep(struct buffer *entry, struct span old, const struct quirks *quirks)
{
    struct span body = entry_body(buffer_span(entry)), folder = carried_folder(body, quirks);
    struct buffer kept = {0};
    if (!folder.data || !span_equal(folder, carried_folder(old, quirks)))
        return;
    FIELDS_EACH (field, old) {
        if (field.tag == RECORD_SHAPES ||
            (field.tag == RECORD_FILE && !is_in_binary(body, quirks, fields_find(field.value, PAIR_NAME))))
            fields_add(&kept, field.tag, field.value);
    }
    buffer_add_span(entry, buffer_span(&kept));
    entry->failed |= kept.failed;
    buffer_free(&kept);
}

static bool some_file_has(struct span body, enum pair_tag part, struct span text)
{
    FIELDS_EACH (file, body) {
        struct span where = file.tag == RECORD_FILE ? fields_find(file.value, part) : span_of(NULL, 0);
        if (where.size && text.size && memmem(where.data, where.size, text.data, text.size))
            return true;
    }
    return false;
}

/* The first kernel and the last are enough to tell programs apart, and keep this linear. */
bool carried_names_kernels(struct span body)
{
    struct span first = {0}, last = {0};
    FIELDS_EACH (kernel, fields_find(body, RECORD_ANSWERS)) {
        if (kernel.tag != ANSWERS_KERNEL)
            continue;
        last = fields_find(kernel.value, ANSWERS_KERNEL_NAME);
        first = first.data ? first : last;
    }
    return some_file_has(body, PAIR_VALUE, first) && some_file_has(body, PAIR_VALUE, last);
}

size_t carried_count_unlaunched(struct span body)
{
    size_t count = 0;
    struct buffer part = {0};
    FIELDS_EACH (kernel, fields_find(body, RECORD_ANSWERS)) {
        if (kernel.tag != ANSWERS_KERNEL)
            continue;
        struct span name = fields_find(kernel.value, ANSWERS_KERNEL_NAME);
        buffer_truncate(&part, 0);
        buffer_printf(&part, "/%.*s/", (int)name.size, name.data);
        count += !some_file_has(body, PAIR_NAME, buffer_span(&part));
    }
    buffer_free(&part);
    return count;
}
