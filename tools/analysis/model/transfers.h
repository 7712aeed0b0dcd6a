/* What a transfer costs by itself, and which data goes to the host only to come back. */
#pragma once

#include "tools/analysis/model/operation.h"

#define TRANSFERS_REMEMBERED 32

struct round_trips {
    struct sum sum;
    double bytes;
    struct tally calls;
};

/* One process's. Zero-initialised, it is empty. */
struct transfer_history {
    /* Of large transfers whose own time is known. */
    double known_bytes;
    double known_ns;
    /* The host's memory that was read into most recently. */
    struct host_memory {
        const void *address;
        uint64_t bytes;
        uint64_t launches_before;
        bool holds_result;
        double read_ns;
        struct origin *read_origin;
    } memories[TRANSFERS_REMEMBERED];
    unsigned next;
};

void transfers_learn_rate(struct transfer_history *history, uint64_t bytes, double ns);
/* The time that it takes without the kernels before it. That is an estimate, unless the call blocked and
 * there were none. For a blocking call it is never more than the time in the call. */
double transfers_own_ns(struct transfer_history *history, const struct trace_transfer *transfer,
                        bool behind_launches);
/* `launches` is how many the process has made so far. */
void transfers_follow(struct round_trips *trips, struct transfer_history *history,
                      const struct trace_transfer *transfer, struct origin *origin, double own_ns,
                      uint64_t launches);
