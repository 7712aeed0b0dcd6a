/* Maps a driver's handle to our record of it, without locks.
 *
 * Nodes are never freed, only emptied and used again, so a reader cannot meet freed memory and the map is as
 * large as its fullest moment. The caller makes sure that one handle is not added, or removed, by two threads
 * at once; OpenCL's rules on object lifetime give that. A zero-initialised map is empty. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HANDLE_MAP_BITS 12

struct handle_node {
    _Atomic(const void *) handle;
    _Atomic(void *) record;
    _Atomic(struct handle_node *) next;
};

struct handle_map {
    struct handle_node buckets[1 << HANDLE_MAP_BITS];
};

static inline struct handle_node *handle_map_bucket(struct handle_map *map, const void *handle)
{
    return &map->buckets[(uint32_t)(uintptr_t)handle * UINT32_C(0x9e3779b1) >> (32 - HANDLE_MAP_BITS)];
}

/* NULL if unknown. */
static inline void *handle_map_find(struct handle_map *map, const void *handle)
{
    struct handle_node *node = handle ? handle_map_bucket(map, handle) : NULL;
    for (; node; node = atomic_load_explicit(&node->next, memory_order_acquire)) {
        if (atomic_load_explicit(&node->handle, memory_order_acquire) == handle)
            return atomic_load_explicit(&node->record, memory_order_acquire);
    }
    return NULL;
}

/* For a shortcut: NULL also if the handle is not the first of its bucket. */
static inline void *handle_map_find_at_once(struct handle_map *map, const void *handle)
{
    struct handle_node *node = handle_map_bucket(map, handle);
    /* Keeps the compiler from working out the address twice. */
    __asm__("" : "+r"(node));
    return atomic_load_explicit(&node->handle, memory_order_acquire) == handle
               ? atomic_load_explicit(&node->record, memory_order_acquire)
               : NULL;
}

/* Replaces any record that the handle has. False without memory. */
bool handle_map_add(struct handle_map *map, const void *handle, void *record);
/* Call it before the driver frees the handle: afterwards another thread may be given the same address. */
void handle_map_remove(struct handle_map *map, const void *handle);
