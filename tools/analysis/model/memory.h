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
    uint64_t latest_number;
    uint64_t live_bytes;
    uint64_t peak_bytes;
};

struct memory memory_new(void);
void memory_free(struct memory *memory);
/* `launches` is how many the process has made so far. */
void memory_add(struct memory *memory, struct memory_history *history, const struct trace_memory *event,
                struct origin *origin, uint64_t launches);
void memory_end_process(struct memory *memory, struct memory_history *history, uint64_t launches);
