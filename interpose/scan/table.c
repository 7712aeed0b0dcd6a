#include "scan/table.h"

#include "base/digest.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_BUCKET_COUNT 32

/* The record follows it, and then the key. */
struct table_item {
    struct table_item *next;
    uint64_t hash;
    struct span key;
};

static void *find(const struct table *table, struct span key, uint64_t hash)
{
    struct table_item *item = table->count ? table->buckets[hash & (table->bucket_count - 1)] : NULL;
    while (item && (item->hash != hash || !span_equal(item->key, key)))
        item = item->next;
    return item ? item + 1 : NULL;
}

static void insert(struct table *table, struct table_item *item)
{
    struct table_item **bucket = &table->buckets[item->hash & (table->bucket_count - 1)];
    item->next = *bucket;
    *bucket = item;
}

static bool grow(struct table *table)
{
    struct table old = *table;
    size_t count = old.bucket_count ? 4 * old.bucket_count : FIRST_BUCKET_COUNT;
    struct table_item **buckets = calloc(count, sizeof(struct table_item *));
    if (!buckets)
        return false;
    table->buckets = buckets;
    table->bucket_count = count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct table_item *item = old.buckets[i], *next; item; item = next) {
            next = item->next;
            insert(table, item);
        }
    }
    free(old.buckets);
    return true;
}

void *table_find(const struct table *table, struct span key)
{
    return table->count ? find(table, key, digest_short(key.data, key.size)) : NULL;
}

void *table_add(struct table *table, struct span key, size_t size)
{
    uint64_t hash = digest_short(key.data, key.size);
    void *known = find(table, key, hash);
    if (known)
        return known;
    bool has_room = table->count < table->bucket_count || grow(table);
    struct table_item *item = has_room ? calloc(1, sizeof *item + size + key.size + 1) : NULL;
    if (!item) {
        table->failed = true;
        return NULL;
    }
    item->hash = hash;
    item->key = span_of(memcpy((char *)(item + 1) + size, key.data, key.size), key.size);
    insert(table, item);
    table->count++;
    return item + 1;
}

struct span table_key(const void *record)
{
    return ((const struct table_item *)record - 1)->key;
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct table_item *item = table->buckets[i], *next; item; item = next) {
            next = item->next;
            free(item);
        }
    }
    free(table->buckets);
    *table = (struct table){0};
}
