/* Where released kernels wait for their next use.
 *
 * Each thread parks in a lane of its own, with its own lock, and looks in the other lanes only when the
 * driver would otherwise have to create a kernel. */
#pragma once

#include "kernel/lane.h"

/* NULL until this thread has used the pool. */
extern THREAD_LOCAL struct lane *pool_thread_lane __attribute__((visibility("hidden")));
struct lane *pool_choose_lane(void);

static inline struct lane *pool_own_lane(void)
{
    return __builtin_expect(pool_thread_lane != NULL, 1) ? pool_thread_lane : pool_choose_lane();
}

/* NULL if none of that name waits in another thread's lane. */
struct kernel *pool_take_from_others(cl_program program, const char *name);
/* Removes all of a program's kernels, and returns them linked by `next_parked`. */
struct kernel *pool_drain(const struct program *program);
/* How many kernels were recycled since the last call. Takes no lock. */
uint64_t pool_count_recycled(void);
