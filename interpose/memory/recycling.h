/* The application's buffers: created, recycled and released so that a recycled one looks new.
 *
 * habit.h says which are worth it, order.h when it is safe, and parking.h how many may wait. */
#pragma once

#include "memory/allocation.h"
#include "memory/parking.h"

#include <stdatomic.h>

extern atomic_bool recycling_began __attribute__((visibility("hidden")));

/* Whether a buffer was ever made that may be parked. From then on, kernels' arguments must be looked at. */
static inline bool recycling_has_begun(void)
{
    return atomic_load_explicit(&recycling_began, memory_order_relaxed);
}

/* For a new context; `devices` is NULL if it was made from a type. Takes NULL too, and returns `context`. */
cl_context recycling_add_context(const cl_icd_dispatch *next, cl_context context,
                                 const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices);

/* Begins a request for a buffer, and fills in `loan`. Returns a cleared buffer, or NULL if the driver must
 * make one. Follow it with allocation_add_buffer, or with recycling_cancel if the driver made none. */
cl_mem recycling_take(const cl_icd_dispatch *next, struct buffer_kind kind, const void *host,
                      struct loan *loan);
void recycling_cancel(const struct loan *loan);
/* For a buffer that the application holds no longer. True if the pool has taken its last reference. */
bool recycling_give_back(const cl_icd_dispatch *next, cl_mem handle, const struct loan *loan);

/* Call before memory is allocated in any other form than a buffer. */
static inline void recycling_make_way(void)
{
    if (atomic_load_explicit(&allocation_always, memory_order_relaxed))
        parking_empty(NULL);
}

/* Call before the driver gets a handle that the application may have released already. If that buffer is
 * parked, it is freed first, so that the driver answers as it would alone. */
static inline void recycling_check_handle(cl_mem handle)
{
    if (recycling_has_begun() && parking_holds(handle))
        parking_empty(NULL);
}
