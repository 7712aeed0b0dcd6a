/* One lane of the pool. These are inline, since calls between files would be a fifth of the cost of
 * recycling. */
#pragma once

#include "base/lock.h"
#include "kernel/record.h"

#include <string.h>

#define LANE_CAPACITY 4096
#define LANE_INLINE static inline __attribute__((always_inline))

struct lane {
    _Alignas(128) struct lock lock;
    unsigned parked;
    _Atomic uint64_t recycled;
    _Atomic uint64_t reported;
    struct kernel *buckets[1 << RECORD_BUCKET_BITS];
};

/* Some drivers build a program that has kernels, and those keep the old code. */
LANE_INLINE bool lane_fits(const struct kernel *kernel, cl_program program, const char *name)
{
    return kernel->program_handle == program && kernel->generation == program_generation(kernel->program) &&
           strcmp(kernel->family->name, name) == 0;
}

/* NULL if none of that name waits. */
LANE_INLINE struct kernel *lane_take(struct lane *lane, size_t bucket, cl_program program, const char *name)
{
    lock_take(&lane->lock);
    struct kernel **link = &lane->buckets[bucket], *kernel;
    while ((kernel = *link) && !lane_fits(kernel, program, name))
        link = &kernel->next_parked;
    if (kernel) {
        *link = kernel->next_parked;
        lane->parked--;
        uint64_t recycled = atomic_load_explicit(&lane->recycled, memory_order_relaxed);
        atomic_store_explicit(&lane->recycled, recycled + 1, memory_order_relaxed);
    }
    lock_drop(&lane->lock);
    return kernel;
}

/* False if the lane is full, or the application has released the program: a parked kernel would keep it
 * alive. */
LANE_INLINE bool lane_park(struct lane *lane, struct kernel *kernel)
{
    lock_take(&lane->lock);
    /* Under the lock: the program's last release either is seen here, or drains this lane after us. */
    bool parks = lane->parked < LANE_CAPACITY && atomic_load(&kernel->program->owners) > 0;
    if (parks) {
        kernel->next_parked = lane->buckets[kernel->bucket];
        lane->buckets[kernel->bucket] = kernel;
        lane->parked++;
    }
    lock_drop(&lane->lock);
    return parks;
}
