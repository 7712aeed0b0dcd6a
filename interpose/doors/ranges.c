#include "doors/ranges.h"

#include "base/clock.h"
#include "base/lock.h"
#include "trace/front.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past this many early events, a range that ends is forgotten, so that those still open have room. */
#define MANY_EARLY 20000
#define MOST_EARLY (2 * MANY_EARLY)

struct early {
    struct early *older;
    struct trace_range event;
    uint64_t time;
    pid_t pid;
    bool ended;
    char name[];
};

static atomic_bool started;
static struct lock lock;
static struct early *newest;
static unsigned early_count;

bool ranges_are_wanted(void)
{
    return !started || trace_wants(TRACE_EVENT_RANGE);
}

static bool ends(const struct trace_range *end, const struct early *begin)
{
    const struct trace_range *event = &begin->event;
    if (end->action == TRACE_RANGE_END)
        return event->action == TRACE_RANGE_START && event->id == end->id;
    return event->action == TRACE_RANGE_PUSH && !begin->ended && event->thread == end->thread &&
           strcmp(event->domain, end->domain) == 0;
}

static void keep(const struct trace_range *event)
{
    if (event->action == TRACE_RANGE_POP || event->action == TRACE_RANGE_END) {
        struct early **link = &newest;
        while (*link && !ends(event, *link))
            link = &(*link)->older;
        struct early *begin = *link;
        if (!begin)
            return;
        begin->ended = true;
        if (early_count >= MANY_EARLY) {
            *link = begin->older;
            early_count--;
            free(begin);
            return;
        }
    }
    size_t size = strlen(event->name) + 1;
    struct early *early = early_count < MOST_EARLY ? malloc(sizeof *early + size) : NULL;
    if (!early)
        return;
    *early = (struct early){newest, *event, clock_now(), getpid(), false};
    early->event.name = memcpy(early->name, event->name, size);
    newest = early;
    early_count++;
}

void ranges_note(enum trace_range_action action, const char *domain, const char *name, uint64_t id)
{
    KEEP_ERRNO;
    struct trace_range event = {action, domain, name, id, 0, 0};
    if (!started) {
        event.thread = gettid();
        lock_take(&lock);
        bool is_early = !started;
        if (is_early)
            keep(&event);
        lock_drop(&lock);
        if (is_early)
            return;
    }
    if (trace_wants(TRACE_EVENT_RANGE))
        trace.range(&event);
}

void ranges_start(void)
{
    if (started || trace_is_pending())
        return;
    struct early *oldest = NULL, *early;
    lock_take(&lock);
    while ((early = newest)) {
        newest = early->older;
        early->older = oldest;
        oldest = early;
    }
    while ((early = oldest)) {
        oldest = early->older;
        early->event.ago_ns = clock_now() - early->time;
        /* The others are the parent's. */
        if (trace_wants(TRACE_EVENT_RANGE) && early->pid == getpid())
            trace.range(&early->event);
        free(early);
    }
    started = true;
    lock_drop(&lock);
}
