/* Where released kernels wait for their next use.
 *
 * Each thread parks in a lane of its own, with its own lock, and looks in the other lanes only when the
 * driver would otherwise have to create a kernel. */
#pragma once

#include "kernel/record.h"

#define POOL_LANE_CAPACITY 4096

/* NULL if none of that name waits. */
struct kernel *pool_take(cl_program program, const char *name);
/* False if the lane is full, or the application has released the program: a parked kernel would keep it
 * alive. */
bool pool_park(struct kernel *kernel);
/* Removes all of a program's kernels, and returns them linked by `next_parked`. */
struct kernel *pool_drain(const struct program *program);
/* How many kernels were recycled since the last call. Takes no lock. */
uint64_t pool_count_recycled(void);
