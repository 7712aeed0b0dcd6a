/* Records the limits of a kernel on a device: at its first launch, and again each second for late sessions.
 */
#pragma once

#include "kernel/record.h"
#include "trace/front.h"

extern struct handle_map limits_recorded __attribute__((visibility("hidden")));

static inline const void *limits_key(const struct kernel *kernel, const struct trace_launch *launch)
{
    return (const void *)((uintptr_t)kernel->family + 3 * (uintptr_t)launch->device);
}

/* It differs in the next second, and for another kernel that gets the same address. */
static inline void *limits_stamp(const struct kernel *kernel, const struct trace_launch *launch)
{
    return (void *)(uintptr_t)(kernel->family->hash + launch->program + trace_second(launch->returned));
}

static inline bool limits_are_due(const struct kernel *kernel, const struct trace_launch *launch)
{
    return trace_wants(TRACE_EVENT_KERNEL) &&
           handle_map_find(&limits_recorded, limits_key(kernel, launch)) != limits_stamp(kernel, launch);
}

/* Returns the time that it took. */
uint64_t limits_record(const struct kernel *kernel, const struct trace_launch *launch);
