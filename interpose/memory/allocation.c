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
    struct loan loan;
};

atomic_bool allocation_always;
static _Atomic uint64_t live_bytes;
static struct handle_map allocations;
/* Of an object without a record, such as one shared with OpenGL, any release may be the last. */
static atomic_bool stranger_is_awaited;

static struct allocation *find(const void *handle)
{
    return allocation_is_followed() ? handle_map_find(&allocations, handle) : NULL;
}

/* Threads write their events in any order, so each total has a number. */
static void count(struct trace_memory *event)
{
    static struct lock lock;
    static uint64_t changes;
    lock_take(&lock);
    event->live_bytes = live_bytes + (event->released ? -event->bytes : event->bytes);
    atomic_store_explicit(&live_bytes, event->live_bytes, memory_order_relaxed);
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

uint64_t allocation_live_bytes(void)
{
    return live_bytes;
}

uint64_t allocation_clock(void)
{
    return trace_wants(TRACE_EVENT_MEMORY) ? clock_now() : 0;
}

static bool remember(const void *handle, const struct allocation *made)
{
    struct allocation *allocation = handle && allocation_is_followed() ? malloc(sizeof *allocation) : NULL;
    if (!allocation)
        return false;
    *allocation = *made;
    allocation->references = 1;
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

static void *add(void *handle, const struct allocation *made, cl_mem_flags flags, uint64_t started)
{
    KEEP_ERRNO;
    struct trace_memory event = {.kind = made->kind,
                                 .handle = handle,
                                 .bytes = made->bytes,
                                 .recycled = made->loan.recycled,
                                 .copied = (flags & CL_MEM_COPY_HOST_PTR) != 0};
    if (remember(handle, made)) {
        count(&event);
        record(&event, started);
    }
    return handle;
}

void *allocation_add(void *handle, const char *kind, uint64_t bytes, uint64_t started)
{
    return add(handle, &(struct allocation){.kind = kind, .bytes = bytes}, 0, started);
}

void *allocation_add_buffer(void *handle, const struct loan *loan, uint64_t started)
{
    struct allocation made = {.kind = "buffer", .bytes = loan->kind.size, .loan = *loan};
    return add(handle, &made, loan->kind.flags, started);
}

void *allocation_add_image(void *handle, cl_mem_flags flags, uint64_t bytes, uint64_t started)
{
    return add(handle, &(struct allocation){.kind = "image", .bytes = bytes}, flags, started);
}

void *allocation_add_view(void *handle, const void *parent, uint64_t started)
{
    if (!handle)
        return NULL;
    allocation_share(parent);
    allocation_retain(parent);
    return add(handle, &(struct allocation){.kind = "view", .parent = find(parent) ? parent : NULL}, 0,
               started);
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

cl_context allocation_recycled_in(const void *handle)
{
    const struct allocation *allocation = find(handle);
    while (allocation && allocation->parent)
        allocation = find(allocation->parent);
    return allocation && allocation->loan.recycled ? allocation->loan.kind.context : NULL;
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
        end.loan = gone->loan;
        end.loan.may_park &= !gone->is_shared && !gone->is_awaited;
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
