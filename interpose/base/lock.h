/* A lock for short sections that survives fork.
 *
 * It holds the fork generation of its owner. A child that finds it held by an earlier generation knows that
 * the owning thread was left behind in the parent, and takes it. Zero-initialised means free. It is not
 * recursive. */
#pragma once

#include "base/process.h"

#include <stdatomic.h>

struct lock {
    atomic_uint owner;
};

void lock_wait(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    unsigned nobody = 0;
    return atomic_compare_exchange_strong_explicit(&lock->owner, &nobody, process_generation,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void lock_take(struct lock *lock)
{
    if (!lock_try(lock))
        lock_wait(lock);
}

static inline void lock_drop(struct lock *lock)
{
    atomic_store_explicit(&lock->owner, 0, memory_order_release);
}
