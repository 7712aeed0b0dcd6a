/* An event as read back from a trace. */
#pragma once

#include "base/reasons.h"
#include "trace/events.h"

/* What a call's wait list holds that may not have ended. */
enum held {
    HELD_BY_NOTHING,
    HELD_BY_OTHER_QUEUE,
    HELD_BY_USER_EVENT,
};

/* Times are nanoseconds since 1970, by the clock of the host that recorded the event. Strings are never NULL,
 * and last only as long as the call that passes the event. A field that the trace lacks is zero or empty. */
struct event {
    enum trace_event kind;
    int32_t pid;
    int32_t tid;
    /* The number that the call shares with its `stack` events; 0 if it has none. */
    uint32_t origin;
    /* The call's start and return. For a device event, both are the time at which it was recorded. A range
     * event happened at `begin`. */
    int64_t begin;
    int64_t end;
    /* Add it to a device event's times, which count from the host's boot. */
    int64_t boot;
    /* What the names in a build stand for: OUTCOME_COUNT and REASON_NONE if this version does not know them.
     */
    enum outcome outcome;
    enum reason reason;
    /* For a wait: it was clFlush, which does not wait for the device. */
    bool flush;
    enum held held;
    union {
        struct trace_launch launch;
        struct trace_device device;
        struct trace_transfer transfer;
        struct trace_wait wait;
        struct trace_build build;
        struct trace_kernel_create kernel_create;
        struct trace_memory memory;
        struct trace_error error;
        struct trace_range range;
        struct trace_stack stack;
        struct trace_kernel kernel;
        struct trace_depends depends;
        struct trace_marker marker;
        struct trace_user_event user_event;
        struct trace_blocking blocking;
        struct trace_thread thread;
    };
};

/* The field that holds the time from `begin` to `end`; NULL for a kind of event that has none. */
static inline uint64_t *event_length(struct event *event)
{
    switch (event->kind) {
    case TRACE_EVENT_LAUNCH:
        return &event->launch.host_ns;
    case TRACE_EVENT_TRANSFER:
        return &event->transfer.host_ns;
    case TRACE_EVENT_WAIT:
        return &event->wait.host_ns;
    case TRACE_EVENT_BUILD:
        return &event->build.host_ns;
    case TRACE_EVENT_KERNEL_CREATE:
        return &event->kernel_create.host_ns;
    case TRACE_EVENT_MEMORY:
        return &event->memory.host_ns;
    case TRACE_EVENT_RANGE:
        return &event->range.ago_ns;
    default:
        return NULL;
    }
}
