#include "store/recent.h"

#include "base/lock.h"
#include "store/entry.h"

#include <stdlib.h>

struct recent_entry {
    struct recent_entry *older;
    atomic_uint references;
    struct digest key;
    struct buffer bytes;
};

static struct lock lock;
static struct recent_entry *newest;

static struct recent_entry *unlink_entry(struct digest key)
{
    for (struct recent_entry **link = &newest; *link; link = &(*link)->older) {
        struct recent_entry *entry = *link;
        if (digest_equal(entry->key, key)) {
            *link = entry->older;
            return entry;
        }
    }
    return NULL;
}

struct recent_entry *recent_retain(struct recent_entry *entry)
{
    atomic_fetch_add(&entry->references, 1);
    return entry;
}

static void put_first(struct recent_entry *entry)
{
    entry->older = newest;
    newest = recent_retain(entry);
}

/* Leaves room for one more entry of this size. */
static void make_room(size_t bytes)
{
    size_t count = 1;
    for (struct recent_entry **link = &newest; *link;) {
        struct recent_entry *entry = *link;
        if (count < RECENT_MAX_ENTRIES && bytes + entry->bytes.capacity <= RECENT_MAX_BYTES) {
            count++;
            bytes += entry->bytes.capacity;
            link = &entry->older;
        } else {
            *link = entry->older;
            recent_release(entry);
        }
    }
}

struct recent_entry *recent_add(struct buffer *bytes)
{
    struct recent_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        buffer_free(bytes);
        return NULL;
    }
    *entry = (struct recent_entry){.references = 1, .key = entry_key(buffer_span(bytes)), .bytes = *bytes};
    *bytes = (struct buffer){0};
    lock_take(&lock);
    recent_release(unlink_entry(entry->key));
    if (entry->bytes.capacity <= RECENT_MAX_BYTES) {
        make_room(entry->bytes.capacity);
        put_first(entry);
    }
    lock_drop(&lock);
    return entry;
}

struct recent_entry *recent_find(struct digest key)
{
    lock_take(&lock);
    struct recent_entry *entry = unlink_entry(key);
    if (entry)
        put_first(entry);
    lock_drop(&lock);
    return entry;
}

void recent_forget(struct digest key)
{
    lock_take(&lock);
    recent_release(unlink_entry(key));
    lock_drop(&lock);
}

struct span recent_body(const struct recent_entry *entry)
{
    return entry_body(buffer_span(&entry->bytes));
}

void recent_release(struct recent_entry *entry)
{
    if (entry && atomic_fetch_sub(&entry->references, 1) == 1) {
        buffer_free(&entry->bytes);
        free(entry);
    }
}
