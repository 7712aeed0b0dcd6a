#include "memory/order.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "memory/parking.h"

#include <stdlib.h>

/* We may be inside a callback, which some drivers' events wait for. So we poll, and not for ever. */
#define SETTLE_LIMIT (2 * SECOND)
/* Clearings are counted in batches of this many. A batch begins only once the device has reached the last. */
#define BATCH 128

enum order_state {
    ORDER_NO_QUEUE,
    ORDER_OPEN,
    ORDER_CLOSED,
    ORDER_SETTLED,
};

struct order {
    struct order *older;
    const cl_icd_dispatch *next;
    cl_context context;
    struct order_device device;
    _Atomic(enum order_state) state;
    unsigned context_references; /* the application's */
    unsigned queue_references;   /* the same */
    unsigned buffers;            /* those with a hold */
    unsigned recycled;           /* of those */
    /* Threads that use the queue or the event without the lock. Neither is released meanwhile. */
    unsigned visitors;
    cl_command_queue queue;
    bool owns_queue; /* the application released it during a visit */
    /* The event of the last clearing. It goes with the last recycled buffer, so it keeps no context alive. */
    cl_event cleared;
    bool is_clear; /* it has completed */
    /* These two belong to the thread that is clearing, until the order is closed. */
    cl_event first_of_batch;
    unsigned batch_size;
};

static struct lock lock; /* guards the list, and all that changes in an order */
static _Atomic(struct order *) newest;
static atomic_bool stopping, stopped;

/* Finds the order of a context or queue, and returns with the lock held unless there is none. */
static struct order *enter(const void *handle)
{
    if (!newest || !handle)
        return NULL;
    lock_take(&lock);
    struct order *order = newest;
    while (order && order->context != handle && !(order->queue_references && order->queue == handle))
        order = order->older;
    if (!order)
        lock_drop(&lock);
    return order;
}

static void unlink_order(struct order *order)
{
    struct order *later = newest;
    while (later != order && later->older != order)
        later = later->older;
    if (later == order)
        newest = order->older;
    else
        later->older = order->older;
    free(order);
}

/* Drops the lock, and then releases what is needed no longer. */
static void leave(struct order *order)
{
    KEEP_ERRNO;
    const cl_icd_dispatch *next = order->next;
    cl_command_queue queue = NULL;
    cl_event cleared = NULL, first = NULL;
    if (!order->visitors && !order->queue_references) {
        queue = order->owns_queue ? order->queue : NULL;
        order->queue = NULL;
    }
    if (!order->visitors && (!order->recycled || order->is_clear)) {
        cleared = order->cleared;
        order->cleared = NULL;
    }
    if (!order->visitors && order->state >= ORDER_CLOSED) {
        first = order->first_of_batch;
        order->first_of_batch = NULL;
    }
    if (!order->visitors && !order->context_references && !order->queue_references && !order->buffers)
        unlink_order(order);
    lock_drop(&lock);
    if (cleared)
        next->clReleaseEvent(cleared);
    if (first)
        next->clReleaseEvent(first);
    if (queue)
        next->clReleaseCommandQueue(queue);
}

static void begin_visit(struct order *order)
{
    order->visitors++;
    lock_drop(&lock);
}

static void end_visit(struct order *order)
{
    lock_take(&lock);
    order->visitors--;
}

/* Like await_clearing, settle and put_behind_clearing, it is called with the lock held, and drops it for a
 * while. */
static void close_order(struct order *order)
{
    if (order->state >= ORDER_CLOSED)
        return;
    KEEP_ERRNO;
    cl_context context = order->context;
    order->state = ORDER_CLOSED;
    begin_visit(order);
    parking_empty(context);
    end_visit(order);
}

static bool has_ended(const struct order *order, cl_event event)
{
    cl_int state = CL_QUEUED;
    order->next->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state <= CL_COMPLETE;
}

/* Sends the last clearing to the device, and polls it for this long. True if it has ended. */
static bool await_clearing(struct order *order, uint64_t patience)
{
    cl_event cleared = order->cleared;
    cl_command_queue queue = order->queue;
    if (!cleared || order->is_clear)
        return true;
    KEEP_ERRNO;
    NO_CANCELLATION;
    bool ended;
    begin_visit(order);
    if (queue)
        order->next->clFlush(queue);
    for (uint64_t end = clock_now() + patience;; clock_sleep(50 * MICROSECOND)) {
        ended = has_ended(order, cleared);
        if (ended || clock_now() >= end)
            break;
    }
    end_visit(order);
    return order->is_clear |= ended;
}

static void settle(struct order *order)
{
    close_order(order);
    await_clearing(order, order->state == ORDER_SETTLED ? 0 : SETTLE_LIMIT);
    order->state = ORDER_SETTLED;
}

static void put_behind_clearing(struct order *order, cl_command_queue queue)
{
    if (await_clearing(order, 0))
        return;
    KEEP_ERRNO;
    cl_event cleared = order->cleared;
    begin_visit(order);
    if (order->next->clEnqueueBarrierWithWaitList(queue, 1, &cleared, NULL) != CL_SUCCESS)
        order->next->clWaitForEvents(1, &cleared);
    end_visit(order);
}

void order_add_context(const cl_icd_dispatch *next, cl_context context, const struct order_device *device)
{
    /* The driver has freed an earlier context at this address, with buffers that were never released. */
    struct order *order = enter(context);
    if (order) {
        order->context = NULL;
        leave(order);
    }
    order = device ? malloc(sizeof *order) : NULL;
    if (!order)
        return;
    lock_take(&lock);
    *order = (struct order){.older = newest,
                            .next = next,
                            .context = context,
                            .device = *device,
                            .state = stopping ? ORDER_SETTLED : ORDER_NO_QUEUE,
                            .context_references = 1};
    newest = order;
    lock_drop(&lock);
}

cl_command_queue order_add_queue(cl_context context, cl_command_queue queue,
                                 cl_command_queue_properties properties)
{
    struct order *order = queue ? enter(context) : NULL;
    if (!order)
        return queue;
    if (order->state == ORDER_NO_QUEUE && !(properties & ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE)) {
        order->queue = queue;
        order->queue_references = 1;
        order->state = ORDER_OPEN;
    } else {
        close_order(order);
        /* Intel's runtime hangs if such a queue is released while a command is pending, as our barrier is. */
        if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
            settle(order);
        /* A queue on the device is fed only by kernels of other queues. */
        if (!(properties & CL_QUEUE_ON_DEVICE))
            put_behind_clearing(order, queue);
    }
    leave(order);
    return queue;
}

cl_command_queue order_add_queue_from_list(cl_context context, cl_command_queue queue,
                                           const cl_queue_properties *list)
{
    cl_command_queue_properties properties = 0;
    /* A property that we do not know may loosen the order. */
    for (; queue && list && *list; list += 2)
        properties |= *list == CL_QUEUE_PROPERTIES ? list[1] : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    return order_add_queue(context, queue, properties);
}

static unsigned *references_of(struct order *order, const void *handle)
{
    return handle == order->context ? &order->context_references : &order->queue_references;
}

void order_retain(const void *handle)
{
    struct order *order = enter(handle);
    if (!order)
        return;
    ++*references_of(order, handle);
    leave(order);
}

void order_release(const void *handle)
{
    struct order *order = enter(handle);
    if (!order)
        return;
    unsigned *references = references_of(order, handle);
    if (*references == 1)
        close_order(order);
    if (*references == 1 && handle == order->queue && order->visitors) {
        begin_visit(order);
        order->next->clRetainCommandQueue((cl_command_queue)handle);
        end_visit(order);
        order->owns_queue = true;
    }
    *references -= *references > 0;
    leave(order);
}

void order_close(const void *handle)
{
    struct order *order = enter(handle);
    if (!order)
        return;
    close_order(order);
    leave(order);
}

void order_settle(const void *handle)
{
    struct order *order = enter(handle);
    if (!order)
        return;
    settle(order);
    leave(order);
}

void order_stop(const char *why)
{
    if (stopped)
        return;
    stopping = true;
    for (;;) {
        lock_take(&lock);
        struct order *order = newest;
        while (order && order->state == ORDER_SETTLED)
            order = order->older;
        if (!order)
            break;
        settle(order);
        leave(order);
        log_note("buffers: off: the application uses %s", why);
    }
    stopped = true;
    lock_drop(&lock);
}

struct order *order_hold(cl_context context)
{
    struct order *order = enter(context);
    if (!order)
        return NULL;
    bool holds = order->context == context && order->state < ORDER_CLOSED;
    order->buffers += holds;
    lock_drop(&lock);
    return holds ? order : NULL;
}

void order_drop(struct order *order, bool recycled)
{
    lock_take(&lock);
    order->buffers--;
    order->recycled -= recycled;
    leave(order);
}

const struct order_device *order_device(const struct order *order)
{
    return &order->device;
}

bool order_is_open(const struct order *order)
{
    return order->state == ORDER_OPEN;
}

/* An application that makes buffers faster than the device clears them would pile up our commands. */
static bool device_keeps_up(struct order *order)
{
    if (order->batch_size < BATCH)
        return true;
    if (!has_ended(order, order->first_of_batch)) {
        order->next->clFlush(order->queue);
        return false;
    }
    order->next->clReleaseEvent(order->first_of_batch);
    order->first_of_batch = NULL;
    order->batch_size = 0;
    return true;
}

cl_command_queue order_begin_clearing(struct order *order)
{
    lock_take(&lock);
    cl_command_queue queue = order_is_open(order) && !order->visitors ? order->queue : NULL;
    order->visitors += queue != NULL;
    lock_drop(&lock);
    if (!queue || device_keeps_up(order))
        return queue;
    order_end_clearing(order, NULL);
    return NULL;
}

bool order_end_clearing(struct order *order, cl_event cleared)
{
    if (cleared && order->batch_size++ == 0) {
        order->next->clRetainEvent(cleared);
        order->first_of_batch = cleared;
    }
    end_visit(order);
    bool usable = cleared && order_is_open(order);
    cl_event spare = usable ? order->cleared : cleared;
    if (usable) {
        order->cleared = cleared;
        order->recycled++;
    }
    leave(order);
    if (spare)
        order->next->clReleaseEvent(spare);
    return usable;
}
