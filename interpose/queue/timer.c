#include "queue/timer.h"

#include "base/clock.h"
#include "base/lock.h"
#include "queue/device_clock.h"
#include "trace/front.h"

#include <stdlib.h>

#define EXCERPT_SIZE 64
/* How many incomplete commands of an out-of-order queue are looked past. */
#define MAX_PASSED (EXCERPT_SIZE / 2)
/* An application that never waits still has its commands collected, after so many or so long. */
#define COLLECT_EVERY 64
#define COLLECT_AFTER (20 * MILLISECOND)
#define FIRST_CAPACITY 16
#define LISTS 16

struct timer {
    struct timer *older;
    /* Its place in each list. Whoever sets `listed` owns the link, until it clears it. */
    struct {
        atomic_bool listed;
        struct timer *next;
    } places[LISTS];
    /* Whoever raises this from zero is the one collector, and goes round again for those who came later. */
    atomic_uint requests;
    struct device_clock clock; /* the collector's */

    struct lock lock; /* for all below; `count` may be read without it */
    const cl_icd_dispatch *next;
    bool out_of_order;
    bool closed;
    unsigned giving_up; /* how many of the oldest commands are let go even if incomplete */
    struct timed_command *ring;
    unsigned capacity;
    unsigned head;
    atomic_uint count;
    unsigned added;
    uint64_t collected_at;
};

/* The oldest commands, copied out so that the driver can be asked about them without the lock. */
struct excerpt {
    struct timed_command commands[EXCERPT_SIZE];
    unsigned count;
    unsigned may_pass;
    unsigned giving_up;
    const cl_icd_dispatch *next;
};

static _Atomic(struct timer *) newest;
static atomic_uint untimed;
/* The timers that hold a thread's commands, so that a wait does not walk every queue. Threads share lists. */
static _Atomic(struct timer *) lists[LISTS];

static unsigned own_list(void)
{
    static atomic_uint threads_seen;
    static THREAD_LOCAL unsigned number;
    if (!number)
        number = ++threads_seen;
    return number % LISTS;
}

static void add_to_list(struct timer *timer, unsigned list)
{
    if (timer->places[list].listed || atomic_exchange(&timer->places[list].listed, true))
        return;
    struct timer *first = lists[list];
    do
        timer->places[list].next = first;
    while (!atomic_compare_exchange_weak(&lists[list], &first, timer));
}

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
    return &timer->ring[(timer->head + index) & (timer->capacity - 1)];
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
static bool settle(struct timer *timer, const struct excerpt *excerpt, unsigned index)
{
    const struct timed_command *command = &excerpt->commands[index];
    cl_int state;
    if (excerpt->next->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                                      NULL) != CL_SUCCESS)
        state = CL_INVALID_EVENT;
    if (state > CL_COMPLETE && index >= excerpt->giving_up)
        return false;
    if (trace_wants(TRACE_EVENT_DEVICE) && (state != CL_COMPLETE || !emit(timer, excerpt->next, command)))
        atomic_fetch_add(&untimed, 1);
    return true;
}

static void copy_excerpt(struct timer *timer, struct excerpt *excerpt)
{
    lock_take(&timer->lock);
    excerpt->count = count_of(timer) < EXCERPT_SIZE ? count_of(timer) : EXCERPT_SIZE;
    for (unsigned i = 0; i < excerpt->count; i++)
        excerpt->commands[i] = *slot(timer, i);
    excerpt->may_pass = timer->out_of_order ? MAX_PASSED : 0;
    excerpt->giving_up = timer->giving_up;
    excerpt->next = timer->next;
    lock_drop(&timer->lock);
}

/* Replaces the `seen` oldest commands with the `kept_count` of them that stay. */
static void shorten(struct timer *timer, unsigned seen, const struct timed_command *kept, unsigned kept_count)
{
    lock_take(&timer->lock);
    set_count(timer, count_of(timer) - (seen - kept_count));
    timer->head += seen - kept_count;
    timer->giving_up -= timer->giving_up < seen - kept_count ? timer->giving_up : seen - kept_count;
    for (unsigned i = 0; i < kept_count; i++)
        *slot(timer, i) = kept[i];
    if (timer->closed && !count_of(timer)) {
        free(timer->ring);
        timer->ring = NULL;
        timer->capacity = 0;
        timer->clock = (struct device_clock){0};
    }
    lock_drop(&timer->lock);
}

/* Returns whether another excerpt is worth a look. */
static bool collect_excerpt(struct timer *timer)
{
    struct excerpt excerpt;
    cl_event settled[EXCERPT_SIZE];
    unsigned seen = 0, kept = 0;
    copy_excerpt(timer, &excerpt);
    for (; seen < excerpt.count && kept <= excerpt.may_pass; seen++) {
        if (settle(timer, &excerpt, seen))
            settled[seen - kept] = excerpt.commands[seen].event;
        else
            excerpt.commands[kept++] = excerpt.commands[seen];
    }
    shorten(timer, seen, excerpt.commands, kept);
    for (unsigned i = 0; i < seen - kept; i++)
        excerpt.next->clReleaseEvent(settled[i]);
    return seen == EXCERPT_SIZE && kept <= excerpt.may_pass;
}

void timer_collect(struct timer *timer)
{
    /* In a forked child the events belong to a driver whose threads are gone. */
    if (trace_mode() == TRACE_OFF || atomic_fetch_add(&timer->requests, 1) != 0)
        return;
    unsigned served;
    do {
        served = atomic_load(&timer->requests);
        while (collect_excerpt(timer))
            continue;
    } while (atomic_fetch_sub(&timer->requests, served) != served);
}

void timer_collect_own(void)
{
    unsigned list = own_list();
    for (struct timer *timer = lists[list] ? atomic_exchange(&lists[list], NULL) : NULL, *next; timer;
         timer = next) {
        next = timer->places[list].next;
        timer->places[list].listed = false;
        timer_collect(timer);
        if (count_of(timer))
            add_to_list(timer, list);
    }
}

void timer_collect_all(void)
{
    for (struct timer *timer = atomic_load(&newest); timer; timer = timer->older) {
        if (count_of(timer))
            timer_collect(timer);
    }
}

static void give_up(struct timer *timer, bool closing)
{
    lock_take(&timer->lock);
    timer->closed |= closing;
    timer->giving_up = count_of(timer);
    lock_drop(&timer->lock);
    timer_collect(timer);
}

void timer_close(struct timer *timer)
{
    give_up(timer, true);
}

void timer_drop_all_events(void)
{
    for (struct timer *timer = atomic_load(&newest); timer; timer = timer->older) {
        if (count_of(timer))
            give_up(timer, false);
    }
}

/* Under the lock. False if the ring is full, and stays so. */
static bool make_room(struct timer *timer)
{
    if (count_of(timer) < timer->capacity)
        return true;
    unsigned capacity = timer->capacity ? 2 * timer->capacity : FIRST_CAPACITY;
    struct timed_command *ring = capacity <= TIMER_CAPACITY ? malloc(capacity * sizeof *ring) : NULL;
    if (!ring)
        return false;
    for (unsigned i = 0; i < timer->capacity; i++)
        ring[i] = *slot(timer, i);
    free(timer->ring);
    timer->ring = ring;
    timer->capacity = capacity;
    timer->head = 0;
    return true;
}

void timer_add(struct timer *timer, struct timed_command command)
{
    lock_take(&timer->lock);
    const cl_icd_dispatch *next = timer->next;
    bool fits = !timer->closed && make_room(timer);
    if (fits) {
        *slot(timer, count_of(timer)) = command;
        set_count(timer, count_of(timer) + 1);
    }
    bool due = ++timer->added % COLLECT_EVERY == 0 || command.returned > timer->collected_at + COLLECT_AFTER;
    if (due)
        timer->collected_at = command.returned;
    lock_drop(&timer->lock);
    add_to_list(timer, own_list());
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
