#include "base/handle_map.h"

#include <stdlib.h>

static struct handle_node *node_of(struct handle_map *map, const void *handle)
{
    struct handle_node *node = handle_map_bucket(map, handle);
    while (node && atomic_load(&node->handle) != handle)
        node = atomic_load(&node->next);
    return node;
}

/* The map's first node stays empty, so that handle_map_find_at_once finds nothing for NULL. */
static struct handle_node *claim_node(struct handle_map *map, const void *handle)
{
    struct handle_node *bucket = handle_map_bucket(map, handle);
    for (struct handle_node *node = bucket == map->buckets ? bucket->next : bucket; node;
         node = atomic_load(&node->next)) {
        const void *empty = NULL;
        if (atomic_compare_exchange_strong(&node->handle, &empty, handle))
            return node;
    }
    struct handle_node *node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    atomic_store(&node->handle, handle);
    struct handle_node *first = atomic_load(&bucket->next);
    do
        atomic_store(&node->next, first);
    while (!atomic_compare_exchange_weak(&bucket->next, &first, node));
    return node;
}

bool handle_map_add(struct handle_map *map, const void *handle, void *record)
{
    struct handle_node *node = node_of(map, handle);
    if (!node)
        node = claim_node(map, handle);
    if (node)
        atomic_store(&node->record, record);
    return node != NULL;
}

void handle_map_remove(struct handle_map *map, const void *handle)
{
    struct handle_node *node = node_of(map, handle);
    if (node) {
        atomic_store(&node->record, NULL);
        atomic_store(&node->handle, NULL);
    }
}
