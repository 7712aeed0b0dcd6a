/* Follows allocations to their release: the peak, what stays, and what is allocated again and again. */
#pragma once

#include "tools/analysis/model/operation.h"

/* Each figure is the sum of the processes'. */
struct memory {
    struct operations kinds;
    uint64_t allocations;
    uint64_t peak_bytes;
    uint64_t live_bytes;
    uint64_t live_allocations;
    struct tally live_calls;
    /* The live allocations that are not in `live_calls`. */
    uint64_t not_followed;
    /* Allocations of a size that the process had released, with the time of that release. */
    struct sum again;
    double again_bytes;
    struct tally again_calls;
    /* The large ones' bytes, and the device time of the first command after each. */
    double fresh_bytes;
    double first_use_ns;
    /* Allocations that the pool served: their time and their releases', and what the driver's took. */
    struct sum recycled;
    double recycled_bytes;
    double unrecycled_ns;
    /* Likewise, views that were made after one had been released. */
    struct sum views_again;
    struct tally view_calls;
    /* The live allocations of each origin that kept adding to them as the run went on. */
    struct sum growth;
    double growth_bytes;
    struct tally growth_calls;
    /* What all histories hold now. */
    size_t followed;
    size_t sizes;
};

/* One process's, through all its traces. Zero-initialised, it is empty. */
struct memory_history {
    GHashTable *live;
    GHashTable *released;
    uint64_t live_beyond; /* allocations for which `live` had no room */
    /* Large memory was allocated again, and no command has followed yet. */
    bool has_fresh;
    uint64_t latest_number;
    uint64_t live_bytes;
    uint64_t peak_bytes;
};

/* What the operating system or the driver roughly takes to provide new pages. */
#define MEMORY_FIRST_USE_NS_PER_BYTE 0.25

struct memory memory_new(void);
void memory_free(struct memory *memory);
/* `launches` is how many the process has made so far. */
void memory_add(struct memory *memory, struct memory_history *history, const struct trace_memory *event,
                struct origin *origin, uint64_t launches);
void memory_end_process(struct memory *memory, struct memory_history *history, uint64_t launches);
