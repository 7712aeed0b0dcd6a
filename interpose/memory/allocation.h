/* The application's buffers, images and shared memory, followed for the trace and for the pool. There are
 * records once the pool has a context, and while the provider is loaded, whether a session listens or not:
 * one that starts late still learns what is live.
 *
 * An allocation is live until the application has released it, and all that was made from it. errno stays as
 * it is. */
#pragma once

#include "memory/kind.h"
#include "trace/front.h"

/* What the pool knows of one of the application's buffers. */
struct loan {
    struct order *order; /* a hold; NULL if the pool has no part in it */
    struct buffer_kind kind;
    bool is_plain; /* and large enough to be recycled */
    bool recycled;
    bool may_park;
};

struct allocation_end {
    struct trace_memory event; /* `handle` is NULL if nothing ended */
    uint64_t started;
    bool is_awaited; /* the application has asked to be told when the driver frees it */
    struct loan loan;
};

extern atomic_bool allocation_always __attribute__((visibility("hidden")));

static inline void allocation_follow_always(void)
{
    allocation_always = true;
}

static inline bool allocation_is_followed(void)
{
    return trace_mode() != TRACE_OFF || atomic_load_explicit(&allocation_always, memory_order_relaxed);
}

uint64_t allocation_live_bytes(void);

/* Read it before the driver's call. 0 if nobody wants the time. */
uint64_t allocation_clock(void);
/* These four take a NULL `handle` too, and return it. */
void *allocation_add(void *handle, const char *kind, uint64_t bytes, uint64_t started);
void *allocation_add_buffer(void *handle, const struct loan *loan, uint64_t started);
void *allocation_add_image(void *handle, cl_mem_flags flags, uint64_t bytes, uint64_t started);
/* For a sub-buffer, or an image of a buffer: it has no memory of its own, and keeps its parent's alive. */
void *allocation_add_view(void *handle, const void *parent, uint64_t started);
void allocation_retain(const void *handle);
/* For a buffer that another party can hold or see from now on, as through a mapping. */
void allocation_share(const void *handle);
void allocation_await(const void *handle);
/* The context of a recycled buffer, or of a view of one; NULL for any other handle. */
cl_context allocation_recycled_in(const void *handle);

/* Before the driver's call: afterwards another thread may be given the same address. */
struct allocation_end allocation_release(const void *handle);
/* After the driver's call. */
void allocation_record_end(struct allocation_end *end);
