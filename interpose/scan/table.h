/* A hash table from bytes to records. It owns both, and neither moves until the table is freed. */
#pragma once

#include "base/bytes.h"

/* Zero-initialised to empty. A failed allocation sets `failed`. */
struct table {
    struct table_item **buckets;
    size_t bucket_count;
    size_t count;
    bool failed;
};

/* NULL if the key is not there. */
void *table_find(const struct table *table, struct span key);
/* The key's record, which is `size` zeros if it is new. NULL without memory. */
void *table_add(struct table *table, struct span key, size_t size);
/* The table's copy of a record's key. A NUL follows it. */
struct span table_key(const void *record);
void table_free(struct table *table);
