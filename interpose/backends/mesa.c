/* rusticl's binary is SPIR-V. Machine code is made later, and lies in Mesa's cache under a name that does not
 * show whose it is. Every program that uses Mesa shares that cache, and writes to it from threads of its own.
 *
 * Linux counts the bytes that each thread has written. While a new cache has grown by exactly what this
 * process's threads wrote, all that is new in it was made here. That cannot be split among the process's
 * programs. So it goes to the program's entry while there is only one, and afterwards to an entry that
 * stands for all the programs so far. A later run that has built the same programs finds that one again. */
#include "backends/carried.h"
#include "backends/mesa_cache.h"
#include "base/files.h"
#include "base/lock.h"
#include "base/numbers.h"
#include "driver/own_cache.h"
#include "recipe/backend.h"
#include "recipe/key.h"
#include "recipe/state.h"
#include "recipe/storing.h"
#include "store/store.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A process with more programs is a tuner or a service, whose next run will hardly be the same. */
#define MAX_PROGRAMS 256
/* Items that begin like this are found by the source and options, and not by the headers. */
#define FRONT_END_HEAD "rusticl"

static struct lock lock; /* guards all below */
static struct mesa_cache cache;
static unsigned generation;    /* process_generation, if this process found the cache new */
static struct buffer known;    /* the names of items that are not to be saved, as a set of numbers */
static uint64_t others_bytes;  /* the cache's size, less what our threads have written */
static uint64_t saved_bytes;   /* what they had written at the last save */
static struct buffer programs; /* their keys, as a set of numbers */
static struct digest owner;    /* the key of the entry that new items go to */
static struct buffer shared;   /* its manifest, unless it is a program's */

static bool read_about_thread(const char *thread, const char *name, char *text, size_t size)
{
    FILES_PATH(path);
    int fd = files_path(path, "%s/%s", thread, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t got = fd >= 0 ? read(fd, text, size - 1) : -1;
    if (fd >= 0)
        close(fd);
    text[got > 0 ? got : 0] = '\0';
    return got > 0;
}

static void count_thread(const char *thread, const char *id, void *bytes)
{
    char text[96];
    if (read_about_thread(thread, "comm", text, sizeof text) && strstr(text, "disk$") &&
        read_about_thread(thread, "io", text, sizeof text) && strstr(text, "wchar:"))
        *(uint64_t *)bytes += strtoull(strstr(text, "wchar:") + strlen("wchar:"), NULL, 10);
}

static uint64_t count_our_bytes(void)
{
    uint64_t bytes = 0;
    files_each("/proc/self/task", count_thread, &bytes);
    return bytes;
}

static int draws_with_mesa(struct dl_phdr_info *library, size_t size, void *unused)
{
    return quirks_match_any("*/lib*_mesa.so* */libvulkan_* *_dri.so *_drv_video.so",
                            span_of_text(library->dlpi_name));
}

static bool is_carrying(void)
{
    return generation == process_generation && backend_knows_all_programs();
}

static uint64_t number_of(struct span name)
{
    return digest_short(name.data, name.size);
}

struct harvest {
    struct span body;
    struct buffer fields;
    struct buffer names; /* of all new items, as numbers */
    size_t added;
    bool is_unfinished;
};

static void harvest_item(struct mesa_item item, void *argument)
{
    struct harvest *harvest = argument;
    struct buffer file = {0};
    uint64_t number = number_of(item.name);
    if (numbers_have(&known, number))
        return;
    harvest->is_unfinished |= !item.is_whole;
    if (!item.is_whole)
        return;
    buffer_add(&harvest->names, &number, sizeof number);
    if (!item.content.data && own_cache_carries(cache.quirks, item.name) &&
        own_cache_read(cache.top, item.name, &file))
        item.content = buffer_span(&file);
    if (!quirks_head_has(item.content, FRONT_END_HEAD) && !carried_find(harvest->body, item.name).data)
        harvest->added += carried_add(&harvest->fields, harvest->body, item.name, item.content);
    buffer_free(&file);
}

static bool store(struct update *update, struct span body, const struct harvest *harvest)
{
    if (body.data)
        return state_of(body) == ENTRY_REFUSED || carried_store(update, &harvest->fields, harvest->added);
    if (!shared.size)
        return false;
    struct buffer entry = {0};
    carried_begin_entry(&entry, buffer_span(&shared));
    buffer_add_span(&entry, buffer_span(&harvest->fields));
    bool stored = !harvest->fields.failed && update_replace(update, &entry);
    if (stored)
        storing_offer(owner);
    buffer_free(&entry);
    return stored;
}

static void save_new_items(void)
{
    uint64_t bytes = is_carrying() && storing_is_allowed() ? count_our_bytes() : saved_bytes;
    if (bytes == saved_bytes || known.failed || dl_iterate_phdr(draws_with_mesa, NULL))
        return;
    struct update update;
    struct harvest harvest = {.body = update_begin(&update, owner)};
    if (mesa_cache_each(&cache, harvest_item, &harvest) == others_bytes + bytes &&
        (!harvest.added || store(&update, harvest.body, &harvest))) {
        buffer_add_span(&known, buffer_span(&harvest.names));
        numbers_sort(&known);
        saved_bytes = harvest.is_unfinished ? saved_bytes : bytes;
    }
    update_end(&update);
    buffer_free(&harvest.fields);
    buffer_free(&harvest.names);
}

static void save_unless_busy(void)
{
    KEEP_ERRNO;
    if (lock_try(&lock)) {
        save_new_items();
        lock_drop(&lock);
    }
}

static void note_item(struct mesa_item item, void *unused)
{
    numbers_add(&known, number_of(item.name));
}

static void start(const struct quirks *quirks)
{
    if (!mesa_cache_find(&cache, quirks) || !mesa_cache_is_new(&cache))
        return;
    /* Again if one of our threads wrote meanwhile. */
    for (uint64_t before = UINT64_MAX; before != (saved_bytes = count_our_bytes());) {
        before = saved_bytes;
        others_bytes = mesa_cache_each(&cache, note_item, NULL) - before;
    }
    generation = process_generation;
    /* Before Mesa's own handler, which ends its threads and their counts with them. */
    atexit(save_unless_busy);
}

static void put_back(struct span body)
{
    if (!*cache.top || state_of(body) == ENTRY_EMPTY || !own_cache_has_room(cache.quirks, body.size))
        return;
    FIELDS_EACH (file, body) {
        struct span name = file.tag == RECORD_FILE ? fields_find(file.value, PAIR_NAME) : span_of(NULL, 0);
        uint64_t bytes = name.size ? mesa_cache_add(&cache, name, fields_find(file.value, PAIR_VALUE)) : 0;
        others_bytes += bytes;
        if (bytes)
            numbers_add(&known, number_of(name));
    }
}

/* The next shared entry is named by the one before it and the new program. */
static void share_with(const struct key *key)
{
    const struct digest inputs[] = {owner, key->digest};
    struct buffer entry = {0};
    buffer_truncate(&shared, 0);
    fields_add(&shared, MANIFEST_INPUTS, span_of(inputs, sizeof inputs));
    FIELDS_EACH (field, buffer_span(&key->manifest)) {
        if (field.tag == MANIFEST_RULES || field.tag == MANIFEST_DEVICE || field.tag == MANIFEST_DRIVER)
            fields_add(&shared, field.tag, field.value);
    }
    owner = digest_of(buffer_span(&shared));
    if (!store_search(owner, &entry) || storing_fetch(owner, false, &entry))
        put_back(entry_body(buffer_span(&entry)));
    buffer_free(&entry);
}

static void before_build(const struct key *key, const struct quirks *quirks)
{
    lock_take(&lock);
    bool is_first = !programs.size;
    if (is_first)
        start(quirks);
    if ((is_first || is_carrying()) &&
        numbers_add(&programs, digest_short(&key->digest, sizeof key->digest))) {
        if (is_first) {
            owner = key->digest;
        } else {
            save_new_items();
            share_with(key);
        }
    }
    if (programs.failed || shared.failed || programs.size > MAX_PROGRAMS * sizeof(uint64_t))
        generation = 0;
    lock_drop(&lock);
}

static enum reason restore(struct span body, const struct quirks *quirks)
{
    lock_take(&lock);
    if (fields_find(body, RECORD_FILE).data && !own_cache_is_off(quirks))
        put_back(body);
    lock_drop(&lock);
    return REASON_NONE;
}

static uint64_t carries(struct span body)
{
    lock_take(&lock);
    bool answer = is_carrying();
    lock_drop(&lock);
    return answer;
}

/* It cannot tell which launch an item is for, so the carrier goes on looking for as long as it has patience.
 */
static size_t save(const struct backend_look *look)
{
    save_unless_busy();
    return 0;
}

const struct backend backend_mesa = {
    .before_build = before_build,
    .restore = restore,
    .carries = carries,
    .save = save,
    .compiles_before_launch = true,
};
