#include "queue/timer.h"

#include "base/clock.h"
#include "base/lock.h"
#include "queue/device_clock.h"
#include "trace/front.h"

#include <stdlib.h>

#define BATCH 64
/* How many incomplete commands of an out-of-order queue are looked past. */
#define MAX_PASSED (BATCH / 2)
/* An application that never waits still has its commands collected, after so many or so long. */
#define COLLECT_EVERY 64
#define COLLECT_AFTER (20 * MILLISECOND)

struct timer {
    struct timer *older;
    _Atomic(const void *) last_thread;
    /* Whoever raises this from zero is the one collector, and goes round again for those who came later. */
    atomic_uint requests;
    struct device_clock clock; /* the collector's */

    struct lock lock; /* for all below; `count` may be read without it */
    const cl_icd_dispatch *next;
    bool out_of_order;
    bool closed;
    struct timed_command *ring;
    unsigned head;
    atomic_uint count;
    unsigned added;
    uint64_t collected_at;
};

/* The oldest commands, copied out so that the driver can be asked about them without the lock. */
struct batch {
    struct timed_command commands[BATCH];
    unsigned count;
    unsigned may_pass;
    bool closing;
    const cl_icd_dispatch *next;
};

static _Atomic(struct timer *) newest;
static atomic_uint untimed;
static THREAD_LOCAL char this_thread;

struct timer *timer_new(void)
{
    struct timer *timer = calloc(1, sizeof *timer);
    if (!timer)
        return NULL;
    timer->older = atomic_load(&newest);
    while (!atomic_compare_exchange_weak(&newest, &timer->older, timer))
        continue;
    return timer;
}

void timer_open(struct timer *timer, const cl_icd_dispatch *next, bool out_of_order)
{
    lock_take(&timer->lock);
    timer->next = next;
    timer->out_of_order = out_of_order;
    timer->closed = false;
    lock_drop(&timer->lock);
}

static struct timed_command *slot(struct timer *timer, unsigned index)
{
    return &timer->ring[(timer->head + index) % TIMER_CAPACITY];
}

static unsigned count_of(struct timer *timer)
{
    return atomic_load_explicit(&timer->count, memory_order_relaxed);
}

static void set_count(struct timer *timer, unsigned count)
{
    atomic_store_explicit(&timer->count, count, memory_order_relaxed);
}

static bool read_time(const cl_icd_dispatch *next, cl_event event, cl_profiling_info name, uint64_t *time)
{
    return next->clGetEventProfilingInfo(event, name, sizeof *time, time, NULL) == CL_SUCCESS;
}

static bool emit(struct timer *timer, const cl_icd_dispatch *next, const struct timed_command *command)
{
    struct trace_device times = {.seq = command->seq};
    struct host_times host = {command->called, command->returned,
                              command->blocking ? command->returned : clock_now()};
    if (!read_time(next, command->event, CL_PROFILING_COMMAND_START, &times.start) ||
        !read_time(next, command->event, CL_PROFILING_COMMAND_END, &times.end))
        return false;
    read_time(next, command->event, CL_PROFILING_COMMAND_QUEUED, &times.queued);
    read_time(next, command->event, CL_PROFILING_COMMAND_SUBMIT, &times.submit);
    if (!device_clock_map(&timer->clock, host, &times))
        return false;
    if (atomic_load_explicit(&untimed, memory_order_relaxed))
        times.untimed = atomic_exchange(&untimed, 0);
    trace.device(&times);
    return true;
}

/* False if the command is to be kept for later. */
static bool settle(struct timer *timer, const struct batch *batch, const struct timed_command *command)
{
    cl_int state;
    if (batch->next->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                                    NULL) != CL_SUCCESS)
        state = CL_INVALID_EVENT;
    if (state > CL_COMPLETE && !batch->closing)
        return false;
    if (trace_wants(TRACE_EVENT_DEVICE) && (state != CL_COMPLETE || !emit(timer, batch->next, command)))
        atomic_fetch_add(&untimed, 1);
    return true;
}

static void copy_batch(struct timer *timer, struct batch *batch)
{
    lock_take(&timer->lock);
    batch->count = count_of(timer) < BATCH ? count_of(timer) : BATCH;
    for (unsigned i = 0; i < batch->count; i++)
        batch->commands[i] = *slot(timer, i);
    batch->may_pass = timer->out_of_order ? MAX_PASSED : 0;
    batch->closing = timer->closed;
    batch->next = timer->next;
    lock_drop(&timer->lock);
}

/* Replaces the `seen` oldest commands with the `kept_count` of them that stay. */
static void shorten(struct timer *timer, unsigned seen, const struct timed_command *kept, unsigned kept_count)
{
    lock_take(&timer->lock);
    set_count(timer, count_of(timer) - (seen - kept_count));
    /* Starting again at 0 leaves most of the ring's pages untouched. */
    timer->head = count_of(timer) ? (timer->head + seen - kept_count) % TIMER_CAPACITY : 0;
    for (unsigned i = 0; i < kept_count; i++)
        *slot(timer, i) = kept[i];
    if (timer->closed && !count_of(timer)) {
        free(timer->ring);
        timer->ring = NULL;
        timer->clock = (struct device_clock){0};
    }
    lock_drop(&timer->lock);
}

/* Returns whether another batch is worth a look. */
static bool collect_batch(struct timer *timer)
{
    struct batch batch;
    cl_event settled[BATCH];
    unsigned seen = 0, kept = 0;
    copy_batch(timer, &batch);
    for (; seen < batch.count && kept <= batch.may_pass; seen++) {
        if (settle(timer, &batch, &batch.commands[seen]))
            settled[seen - kept] = batch.commands[seen].event;
        else
            batch.commands[kept++] = batch.commands[seen];
    }
    shorten(timer, seen, batch.commands, kept);
    for (unsigned i = 0; i < seen - kept; i++)
        batch.next->clReleaseEvent(settled[i]);
    return seen == BATCH && kept <= batch.may_pass;
}

void timer_collect(struct timer *timer)
{
    /* In a forked child the events belong to a driver whose threads are gone. */
    if (trace_mode() == TRACE_OFF || atomic_fetch_add(&timer->requests, 1) != 0)
        return;
    unsigned served;
    do {
        served = atomic_load(&timer->requests);
        while (collect_batch(timer))
            continue;
    } while (atomic_fetch_sub(&timer->requests, served) != served);
}

void timer_collect_own(void)
{
    for (struct timer *timer = atomic_load(&newest); timer; timer = timer->older) {
        if (atomic_load_explicit(&timer->last_thread, memory_order_relaxed) == &this_thread &&
            count_of(timer))
            timer_collect(timer);
    }
}

void timer_close(struct timer *timer)
{
    lock_take(&timer->lock);
    timer->closed = true;
    lock_drop(&timer->lock);
    timer_collect(timer);
}

void timer_add(struct timer *timer, struct timed_command command)
{
    atomic_store_explicit(&timer->last_thread, &this_thread, memory_order_relaxed);
    lock_take(&timer->lock);
    const cl_icd_dispatch *next = timer->next;
    if (!timer->ring && !timer->closed)
        timer->ring = malloc(TIMER_CAPACITY * sizeof *timer->ring);
    bool fits = timer->ring && !timer->closed && count_of(timer) < TIMER_CAPACITY;
    if (fits) {
        *slot(timer, count_of(timer)) = command;
        set_count(timer, count_of(timer) + 1);
    }
    bool due = ++timer->added % COLLECT_EVERY == 0 || command.returned > timer->collected_at + COLLECT_AFTER;
    if (due)
        timer->collected_at = command.returned;
    lock_drop(&timer->lock);
    if (!fits) {
        atomic_fetch_add(&untimed, 1);
        next->clReleaseEvent(command.event);
    }
    if (due)
        timer_collect(timer);
}

bool timer_holds(struct timer *timer, cl_event event)
{
    lock_take(&timer->lock);
    unsigned left = count_of(timer);
    while (left && slot(timer, left - 1)->event != event)
        left--;
    lock_drop(&timer->lock);
    return left != 0;
}
