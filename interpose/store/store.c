#include "store/store.h"

#include "base/clock.h"
#include "base/sandbox.h"
#include "base/settings.h"
#include "store/estimate.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define BLOCK_SIZE 4096

struct name {
    char text[48];
};

static struct name entry_name(struct digest key)
{
    struct digest_text hex = digest_text(key);
    struct name name;
    snprintf(name.text, sizeof name.text, "entries/%.2s/%s", hex.text, hex.text);
    return name;
}

static struct name pending_name(struct digest key)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "pending/%s", digest_text(key).text);
    return name;
}

bool store_path(struct digest key, char path[PATH_MAX])
{
    return folder_path(path, entry_name(key).text);
}

bool store_item_path(const struct store_item *item, char path[PATH_MAX])
{
    return folder_path(path, (item->pending ? pending_name : entry_name)(item->key).text);
}

static enum reason why_not_opened(int error)
{
    if (error == ENOENT || error == ENOTDIR)
        return REASON_ABSENT;
    /* Something other than a file has the entry's name. */
    return error == EINVAL || error == ELOOP || error == ENXIO ? REASON_DAMAGED : REASON_UNREADABLE;
}

/* Most of the time of a large read is a fault for each new page. Linux before 5.14 turns this down. */
static bool read_whole(int fd, size_t size, struct buffer *entry)
{
    uintptr_t room = (uintptr_t)buffer_extend(entry, size), page = (uintptr_t)getpagesize();
    buffer_truncate(entry, 0);
    if (room && size >= 4 * page)
        madvise((void *)(room & -page), size, MADV_POPULATE_WRITE);
    return files_read_rest(fd, size, entry);
}

static enum reason read_entry(const char *path, struct digest key, bool own, struct buffer *entry)
{
    struct stat status;
    int fd = files_open(path, O_RDONLY, 0, &status);
    if (fd < 0)
        return why_not_opened(errno);
    enum reason state = REASON_DAMAGED;
    if ((!own || folder_trusts(&status)) && (size_t)status.st_size <= ENTRY_MAX_SIZE)
        state =
            read_whole(fd, (size_t)status.st_size, entry) ? entry_join(entry, key, own) : REASON_UNREADABLE;
    /* The modification time is the time of last use: many mounts keep no access times. */
    if (state == REASON_NONE && own && settings.cache != CACHE_READONLY && sandbox_allows_extras())
        futimens(fd, NULL);
    /* An addition was being written. */
    off_t size = status.st_size;
    bool has_grown = state == REASON_DAMAGED && fstat(fd, &status) == 0 && status.st_size > size &&
                     (size_t)size <= ENTRY_MAX_SIZE;
    close(fd);
    if (state != REASON_NONE)
        buffer_free(entry);
    return has_grown ? read_entry(path, key, own, entry) : state;
}

enum reason store_read_file(const char *path, struct digest key, struct buffer *entry)
{
    return read_entry(path, key, false, entry);
}

enum reason store_read(struct digest key, struct buffer *entry)
{
    FILES_PATH(path);
    return store_path(key, path) ? read_entry(path, key, true, entry) : REASON_ABSENT;
}

enum reason store_search(struct digest key, struct buffer *entry)
{
    enum reason reason = store_read(key, entry);
    struct span rest = span_of_text(settings.shared_dirs), folder;
    while (reason && span_split(&rest, ":", &folder)) {
        FILES_PATH(path);
        if (!files_path(path, "%.*s/%s", (int)folder.size, folder.data, entry_name(key).text))
            continue;
        enum reason there = store_read_file(path, key, entry);
        if (!there || (there == REASON_UNREADABLE && reason == REASON_ABSENT))
            reason = there;
    }
    return reason;
}

uint64_t store_room_for(uint64_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

static int64_t size_on_disk(struct name name)
{
    FILES_PATH(path);
    struct stat status;
    return folder_path(path, name.text) && stat(path, &status) == 0
               ? (int64_t)store_room_for((uint64_t)status.st_size)
               : 0;
}

static bool write_counted(struct name name, struct span entry)
{
    int64_t replaced = size_on_disk(name);
    estimate_start_if_empty();
    if (!folder_write(name.text, entry))
        return false;
    estimate_add((int64_t)store_room_for(entry.size) - replaced);
    return true;
}

static bool remove_counted(struct name name)
{
    FILES_PATH(path);
    int64_t size = size_on_disk(name);
    if (!folder_path(path, name.text) || remove(path) != 0)
        return errno == ENOENT;
    estimate_add(-size);
    return true;
}

bool store_write(struct span entry)
{
    folder_sweep("tmp", FOLDER_ORPHAN_AGE);
    return write_counted(entry_name(entry_key(entry)), entry);
}

/* False if its last addition was cut short. */
static bool ends_whole(int fd, off_t size)
{
    struct entry_header header;
    off_t at = 0;
    while (pread(fd, &header, sizeof header, at) == sizeof header)
        at += (off_t)sizeof header + header.body_size;
    return at == size;
}

bool store_append(struct span addition)
{
    FILES_PATH(path);
    struct stat status;
    int fd = store_path(entry_key(addition), path) ? files_open(path, O_RDWR | O_NOFOLLOW, 0, &status) : -1;
    if (fd < 0)
        return false;
    uint64_t size = (uint64_t)status.st_size;
    bool written = ends_whole(fd, status.st_size) && files_write(fd, status.st_size, addition);
    if (!written && ftruncate(fd, status.st_size) != 0)
        unlink(path);
    written = close(fd) == 0 && written;
    if (written && store_room_for(size + addition.size) > store_room_for(size))
        estimate_add((int64_t)(store_room_for(size + addition.size) - store_room_for(size)));
    return written;
}

bool store_has(struct digest key)
{
    return size_on_disk(entry_name(key)) > 0;
}

bool store_remove(struct digest key)
{
    return remove_counted(entry_name(key));
}

bool store_write_pending(struct span entry)
{
    return write_counted(pending_name(entry_key(entry)), entry);
}

bool store_has_pending(struct digest key)
{
    return size_on_disk(pending_name(key)) > 0;
}

bool store_read_pending(struct digest key, struct buffer *entry)
{
    if (folder_read(pending_name(key).text, ENTRY_MAX_SIZE, entry) &&
        entry_check(buffer_span(entry), &key) == REASON_NONE)
        return true;
    buffer_free(entry);
    return false;
}

void store_remove_pending(struct digest key)
{
    remove_counted(pending_name(key));
}

static void list_entry(const char *path, const char *name, void *items)
{
    struct store_item item = {0};
    struct stat status;
    if (digest_parse(name, &item.key) && lstat(path, &status) == 0) {
        item.size = (uint64_t)status.st_size;
        item.used = clock_from_timespec(status.st_mtim);
        buffer_add(items, &item, sizeof item);
    }
}

static void list_shard(const char *path, const char *name, void *items)
{
    if (!files_each(path, list_entry, items) && errno != ENOENT && errno != ENOTDIR)
        ((struct buffer *)items)->failed = true;
}

static int most_recent_first(const void *left, const void *right)
{
    const struct store_item *a = left, *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static bool list(bool with_entries, bool with_pending, struct store_item **items, size_t *count)
{
    FILES_PATH(path);
    struct buffer found = {0};
    if (with_pending && folder_path(path, "pending"))
        list_shard(path, NULL, &found);
    for (size_t i = 0; i < found.size / sizeof **items; i++)
        ((struct store_item *)found.data)[i].pending = true;
    if (with_entries && folder_path(path, "entries") && !files_each(path, list_shard, &found) &&
        errno != ENOENT)
        found.failed = true;
    *items = (struct store_item *)found.data;
    *count = found.size / sizeof **items;
    if (*count)
        qsort(*items, *count, sizeof **items, most_recent_first);
    return !found.failed;
}

bool store_list(struct store_item **items, size_t *count)
{
    return list(true, false, items, count);
}

bool store_list_with_pending(struct store_item **items, size_t *count)
{
    return list(true, true, items, count);
}

bool store_list_pending(struct store_item **items, size_t *count)
{
    return list(false, true, items, count);
}

struct visitor {
    void (*visit)(const char *path, struct digest key, void *context);
    void *context;
};

static void visit_file(const char *path, const char *name, void *argument)
{
    const struct visitor *visitor = argument;
    struct digest key;
    if (digest_parse(name, &key))
        visitor->visit(path, key, visitor->context);
}

static void visit_shard(const char *path, const char *name, void *visitor)
{
    files_each(path, visit_file, visitor);
}

void store_each_file(void (*visit)(const char *path, struct digest key, void *context), void *context)
{
    struct visitor visitor = {visit, context};
    FILES_PATH(path);
    if (folder_path(path, "entries"))
        files_each(path, visit_shard, &visitor);
    if (folder_path(path, "pending"))
        files_each(path, visit_file, &visitor);
    for (struct span rest = span_of_text(settings.shared_dirs), folder; span_split(&rest, ":", &folder);) {
        if (files_path(path, "%.*s/entries", (int)folder.size, folder.data))
            files_each(path, visit_shard, &visitor);
    }
}
