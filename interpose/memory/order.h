/* Keeps the commands on a recycled buffer behind those of its last use, and behind our clearing.
 *
 * A context's buffers are recycled only while its order is open: while it has had one queue, which is in
 * order, and nothing in that queue can wait for the application. The queue then gives the order by itself.
 * Once closed, an order never opens again. Queues that are made after that wait for the last clearing, which
 * ends when the commands before it do. No lock is held during a call to the driver. */
#pragma once

#include "driver/quirks.h"
#include "memory/kind.h"

struct order;

/* What does not change. */
struct order_device {
    const struct quirks *quirks;
    uint64_t memory;
};

/* For a new context. `device` is NULL unless its buffers may be recycled. */
void order_add_context(const cl_icd_dispatch *next, cl_context context, const struct order_device *device);
/* For a new queue, before the application has it. Takes NULL too, and returns `queue`. */
cl_command_queue order_add_queue(cl_context context, cl_command_queue queue,
                                 cl_command_queue_properties properties);
/* The same, for a queue that was made from this list. */
cl_command_queue order_add_queue_from_list(cl_context context, cl_command_queue queue,
                                           const cl_queue_properties *list);
/* The application's references to a context or queue: call after a retain, and before a release. */
void order_retain(const void *handle);
void order_release(const void *handle);

/* Closes the order of this context or queue. */
void order_close(const void *handle);
/* The same, and waits for the last clearing, so that no reference count or destructor shows it. */
void order_settle(const void *handle);
/* Settles every order, and opens no more. `why` is what the application uses. */
void order_stop(const char *why);

/* A hold for one buffer. NULL if the context's buffers are not recycled. */
struct order *order_hold(cl_context context);
/* `recycled` says whether order_end_clearing took this buffer. */
void order_drop(struct order *order, bool recycled);
const struct order_device *order_device(const struct order *order);
bool order_is_open(const struct order *order);

/* The queue to clear a buffer on. NULL if the order is not open, another thread is at it, or the device is
 * far behind. */
cl_command_queue order_begin_clearing(struct order *order);
/* Takes over the event of the clearing, which is NULL if there was none. False if the buffer must not be
 * used, as when the order was closed meanwhile. */
bool order_end_clearing(struct order *order, cl_event cleared);
