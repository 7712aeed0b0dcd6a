#include "tools/worker/jit_cache.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "driver/own_cache.h"
#include "recipe/record.h"
#include "store/entry.h"

#include <string.h>

#define FILE_VERSION 0x41
/* The most that a key holds beside the PTX. */
#define MAX_AROUND 256

/* The key and the machine code follow it. The key is the driver's date, the GPU's kind such as "sm_90", the
 * PTX, a NUL, and the assembler's options. */
struct __attribute__((packed)) file_head {
    uint32_t version;
    uint64_t key_size;
    uint64_t code_size;
    uint64_t key_hash;
};

struct search {
    struct span ptx;
    uint64_t from, to; /* when the build ran */
    struct buffer *fields;
    bool found;
};

/* Those that the driver passes by itself. */
static bool are_default_options(struct span options)
{
    struct span word;
    return span_split(&options, " ", &word) && span_is(word, "--reserve-null-pointer") &&
           (!span_split(&options, " ", &word) ||
            (span_is(word, "-pic=false") && !span_split(&options, " ", &word)));
}

static bool is_key_for(struct span key, struct span ptx)
{
    const char *at = memmem(key.data, key.size, ptx.data, ptx.size);
    const char *target = memmem(ptx.data, ptx.size, "\n.target ", strlen("\n.target "));
    if (!at || !target)
        return false;
    target += strlen("\n.target ");
    struct span rest = span_of(target, ptx.size - (size_t)(target - ptx.data)), kind;
    size_t before = (size_t)(at - key.data), after = key.size - before - ptx.size;
    return span_split(&rest, ", \n", &kind) && before >= kind.size &&
           span_equal(span_of(at - kind.size, kind.size), kind) && after && !at[ptx.size] &&
           are_default_options(span_of(at + ptx.size + 1, after - 1));
}

static void look_at(const char *path, void *argument)
{
    struct search *search = argument;
    struct buffer file = {0};
    struct stat status;
    struct file_head head;
    /* The driver checks nothing, so the file must have been written during the build and not since. A time in
     * whole seconds cannot show that. */
    if (search->found || stat(path, &status) != 0 || !status.st_mtim.tv_nsec ||
        clock_from_timespec(status.st_mtim) < search->from ||
        clock_from_timespec(status.st_mtim) > search->to)
        return;
    if (files_read(path, ENTRY_MAX_SIZE, &file) && file.size > sizeof head) {
        memcpy(&head, file.data, sizeof head);
        struct span rest = span_of(file.data + sizeof head, file.size - sizeof head);
        search->found = head.version == FILE_VERSION && head.key_size < rest.size &&
                        head.code_size == rest.size - head.key_size &&
                        head.key_size - search->ptx.size <= MAX_AROUND &&
                        is_key_for(span_of(rest.data, head.key_size), search->ptx);
        if (search->found)
            fields_add(search->fields, RECORD_NATIVE, span_of(rest.data + head.key_size, head.code_size));
    }
    buffer_free(&file);
}

bool jit_cache_find(struct buffer *fields, struct span body, unsigned kind, const struct quirks *quirks)
{
    char top[PATH_MAX];
    struct span ptx = fields_find_nth(body, RECORD_BINARY, kind);
    uint64_t created = fields_number(body, RECORD_CREATED);
    while (ptx.size && !ptx.data[ptx.size - 1])
        ptx.size--;
    struct search search = {ptx, created - fields_number(body, RECORD_BUILD_NS), created, fields, false};
    if (ptx.size && own_cache_find(quirks, top))
        own_cache_each(top, 3, look_at, &search);
    if (search.found)
        log_note("worker: took the machine code from the driver's cache");
    return search.found;
}
