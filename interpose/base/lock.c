#include "base/lock.h"

#include "base/clock.h"

#define SPINS_BEFORE_SLEEP 2000

void lock_wait(struct lock *lock)
{
    KEEP_ERRNO;
    for (unsigned spins = 0;;) {
        unsigned owner = atomic_load_explicit(&lock->owner, memory_order_relaxed);
        if (owner != process_generation &&
            atomic_compare_exchange_weak(&lock->owner, &owner, process_generation))
            return;
        /* Sleeping, unlike yielding, lets an owner of lower priority run. */
        if (spins < SPINS_BEFORE_SLEEP)
            spins++;
        else
            clock_sleep(20 * MICROSECOND);
    }
}
