/* Records the limits of a kernel on a device: at its first launch, and again each second for late sessions.
 */
#pragma once

#include "kernel/record.h"
#include "trace/front.h"

static inline uint64_t limits_stamp(const struct trace_launch *launch)
{
    return (uintptr_t)launch->device ^ (uint64_t)trace_second(launch->returned) << 32;
}

/* Whether limits_record was called for this second and device. The family then has `traced_program` too. */
static inline bool limits_are_fresh(const struct kernel *kernel, const struct trace_launch *launch)
{
    return kernel->family->traced_stamp == limits_stamp(launch);
}

/* Returns the time that it took. */
uint64_t limits_record(const struct kernel *kernel, const struct trace_launch *launch);
