#include "store/memory.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/entry.h"

#include <stdlib.h>

struct memory_entry {
    struct memory_entry *older;
    atomic_uint references;
    struct digest key;
    uint64_t added;
    struct buffer bytes;
};

static struct lock lock;
static struct memory_entry *newest;

static struct memory_entry *unlink_entry(struct digest key)
{
    for (struct memory_entry **link = &newest; *link; link = &(*link)->older) {
        struct memory_entry *entry = *link;
        if (digest_equal(entry->key, key)) {
            *link = entry->older;
            return entry;
        }
    }
    return NULL;
}

struct memory_entry *memory_retain(struct memory_entry *entry)
{
    atomic_fetch_add(&entry->references, 1);
    return entry;
}

static void put_first(struct memory_entry *entry)
{
    entry->older = newest;
    newest = memory_retain(entry);
}

/* Leaves room for one more entry of this size. */
static void make_room(size_t bytes)
{
    size_t count = 1;
    for (struct memory_entry **link = &newest; *link;) {
        struct memory_entry *entry = *link;
        if (count < MEMORY_MAX_ENTRIES && bytes + entry->bytes.capacity <= MEMORY_MAX_BYTES) {
            count++;
            bytes += entry->bytes.capacity;
            link = &entry->older;
        } else {
            *link = entry->older;
            memory_release(entry);
        }
    }
}

struct memory_entry *memory_add(struct buffer *bytes)
{
    struct memory_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        buffer_free(bytes);
        return NULL;
    }
    *entry = (struct memory_entry){
        .references = 1, .key = entry_key(buffer_span(bytes)), .added = clock_now(), .bytes = *bytes};
    *bytes = (struct buffer){0};
    lock_take(&lock);
    memory_release(unlink_entry(entry->key));
    if (entry->bytes.capacity <= MEMORY_MAX_BYTES) {
        make_room(entry->bytes.capacity);
        put_first(entry);
    }
    lock_drop(&lock);
    return entry;
}

struct memory_entry *memory_find(struct digest key)
{
    lock_take(&lock);
    struct memory_entry *entry = unlink_entry(key);
    if (entry)
        put_first(entry);
    lock_drop(&lock);
    return entry;
}

void memory_forget(struct digest key)
{
    lock_take(&lock);
    memory_release(unlink_entry(key));
    lock_drop(&lock);
}

struct span memory_body(const struct memory_entry *entry)
{
    return entry_body(buffer_span(&entry->bytes));
}

uint64_t memory_age(const struct memory_entry *entry)
{
    return clock_now() - entry->added;
}

void memory_release(struct memory_entry *entry)
{
    if (entry && atomic_fetch_sub(&entry->references, 1) == 1) {
        buffer_free(&entry->bytes);
        free(entry);
    }
}
