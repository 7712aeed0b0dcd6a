#include "memory/allocation.h"

#include "base/clock.h"
#include "base/handle_map.h"
#include "base/lock.h"

#include <stdlib.h>

struct allocation {
    const char *kind;
    uint64_t bytes; /* 0 for a view */
    const void *parent;
    atomic_uint references; /* the application's, and one for each view */
    atomic_bool is_awaited;
    atomic_bool is_shared;
};

static struct handle_map allocations;
/* Of an object without a record, such as one shared with OpenGL, any release may be the last. */
static atomic_bool stranger_is_awaited;

static struct allocation *find(const void *handle)
{
    return trace_mode() == TRACE_OFF ? NULL : handle_map_find(&allocations, handle);
}

/* Threads write their events in any order, so each total has a number. */
static void count(struct trace_memory *event)
{
    static struct lock lock;
    static uint64_t live_bytes, changes;
    lock_take(&lock);
    event->live_bytes = live_bytes += event->released ? -event->bytes : event->bytes;
    event->number = ++changes;
    lock_drop(&lock);
}

static void record(struct trace_memory *event, uint64_t started)
{
    if (!trace_wants(TRACE_EVENT_MEMORY))
        return;
    event->host_ns = started ? clock_now() - started : 0;
    trace.memory(event);
}

uint64_t allocation_clock(void)
{
    return trace_wants(TRACE_EVENT_MEMORY) ? clock_now() : 0;
}

static bool remember(const void *handle, const char *kind, uint64_t bytes, const void *parent)
{
    struct allocation *allocation = handle && trace_mode() != TRACE_OFF ? malloc(sizeof *allocation) : NULL;
    if (!allocation)
        return false;
    *allocation = (struct allocation){.kind = kind, .bytes = bytes, .parent = parent, .references = 1};
    /* The driver freed an earlier one in a way that we did not see, as with its context. */
    struct allocation *earlier = find(handle);
    if (earlier) {
        earlier->references = 1;
        struct allocation_end end = allocation_release(handle);
        allocation_record_end(&end);
    }
    if (handle_map_add(&allocations, handle, allocation))
        return true;
    free(allocation);
    return false;
}

static bool add(const void *handle, const char *kind, uint64_t bytes, const void *parent, uint64_t started)
{
    KEEP_ERRNO;
    struct trace_memory event = {.kind = kind, .handle = handle, .bytes = bytes};
    if (!remember(handle, kind, bytes, parent))
        return false;
    count(&event);
    record(&event, started);
    return true;
}

void *allocation_add(void *handle, const char *kind, uint64_t bytes, uint64_t started)
{
    add(handle, kind, bytes, NULL, started);
    return handle;
}

void *allocation_add_view(void *handle, const void *parent, uint64_t started)
{
    if (add(handle, "view", 0, find(parent) ? parent : NULL, started))
        allocation_retain(parent);
    return handle;
}

void allocation_retain(const void *handle)
{
    struct allocation *allocation = find(handle);
    if (allocation)
        allocation->references++;
}

void allocation_share(const void *handle)
{
    struct allocation *allocation = find(handle);
    if (allocation)
        allocation->is_shared = true;
}

void allocation_await(const void *handle)
{
    struct allocation *allocation = find(handle);
    *(allocation ? &allocation->is_awaited : &stranger_is_awaited) = true;
}

struct allocation_end allocation_release(const void *handle)
{
    struct allocation_end end = {.is_awaited = stranger_is_awaited && !find(handle)};
    for (struct allocation *gone; (gone = find(handle)) && --gone->references == 0;) {
        KEEP_ERRNO;
        handle_map_remove(&allocations, handle);
        end.is_awaited |= gone->is_awaited;
        /* If a view ended in the last round, record it now. The time of the call goes to its parent. */
        end.started = 0;
        allocation_record_end(&end);
        end.event = (struct trace_memory){
            .kind = gone->kind, .handle = handle, .bytes = gone->bytes, .released = true};
        count(&end.event);
        end.started = allocation_clock();
        handle = gone->parent;
        free(gone);
    }
    return end;
}

void allocation_record_end(struct allocation_end *end)
{
    KEEP_ERRNO;
    if (end->event.handle)
        record(&end->event, end->started);
}
