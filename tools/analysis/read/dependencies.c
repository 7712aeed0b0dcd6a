#include "tools/analysis/read/dependencies.h"

#include <glib.h>

/* Drivers use the addresses of released events again, so few programs reach this. */
#define MOST_HANDLES 100000

/* These stand in for a queue: a user event that is not set yet, and more than one queue. */
static const char unset_user_event, several_queues;

struct dependencies {
    /* From an event's handle to its queue. */
    GHashTable *events;
    /* What the next command of a thread waits for, and that of a queue behind a marker. */
    GHashTable *by_thread;
    GHashTable *by_queue;
    /* From each block of numbers to the highest that was seen in it. */
    GHashTable *blocks;
    uint64_t commands;
    uint64_t highest;
    int32_t tid;
    bool several_threads;
};

struct dependencies *dependencies_new(void)
{
    struct dependencies *all = g_new0(struct dependencies, 1);
    all->events = g_hash_table_new(NULL, NULL);
    all->by_thread = g_hash_table_new(NULL, NULL);
    all->by_queue = g_hash_table_new(NULL, NULL);
    all->blocks = g_hash_table_new(NULL, NULL);
    return all;
}

void dependencies_free(struct dependencies *all)
{
    g_hash_table_destroy(all->events);
    g_hash_table_destroy(all->by_thread);
    g_hash_table_destroy(all->by_queue);
    g_hash_table_destroy(all->blocks);
    g_free(all);
}

static void put(GHashTable *table, const void *key, const void *value)
{
    if (g_hash_table_size(table) >= MOST_HANDLES)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, (void *)key, (void *)value);
}

static const void *take(GHashTable *table, const void *key)
{
    const void *value = g_hash_table_size(table) ? g_hash_table_lookup(table, key) : NULL;
    if (value)
        g_hash_table_remove(table, key);
    return value;
}

static const void *join(const void *one, const void *other)
{
    if (one == &unset_user_event || other == &unset_user_event)
        return &unset_user_event;
    return one && other && one != other ? &several_queues : one ?: other;
}

static void count(struct dependencies *all, int32_t tid, uint64_t seq)
{
    void *block = GSIZE_TO_POINTER((seq - 1) / TRACE_SEQ_BLOCK);
    size_t place = (seq - 1) % TRACE_SEQ_BLOCK + 1;
    if (place > GPOINTER_TO_SIZE(g_hash_table_lookup(all->blocks, block)))
        put(all->blocks, block, GSIZE_TO_POINTER(place));
    all->several_threads |= all->commands++ && tid != all->tid;
    all->tid = tid;
    all->highest = MAX(all->highest, seq);
}

static void play_command(struct dependencies *all, struct event *event, uint64_t seq, const void *queue,
                         const void *handle)
{
    const void *awaited = join(take(all->by_thread, GINT_TO_POINTER(event->tid)), take(all->by_queue, queue));
    event->held = awaited == &unset_user_event  ? HELD_BY_USER_EVENT
                  : awaited && awaited != queue ? HELD_BY_OTHER_QUEUE
                                                : HELD_BY_NOTHING;
    bool passes_on = event->kind == TRACE_EVENT_MARKER && event->held != HELD_BY_NOTHING;
    if (passes_on)
        put(all->by_queue, queue, awaited);
    if (handle)
        put(all->events, handle, passes_on ? awaited : queue);
    if (seq)
        count(all, event->tid, seq);
}

void dependencies_play(struct dependencies *all, struct event *event)
{
    void *thread = GINT_TO_POINTER(event->tid);
    switch (event->kind) {
    case TRACE_EVENT_LAUNCH:
        return play_command(all, event, event->launch.seq, event->launch.queue, event->launch.event_handle);
    case TRACE_EVENT_TRANSFER:
        return play_command(all, event, event->transfer.seq, event->transfer.queue,
                            event->transfer.event_handle);
    case TRACE_EVENT_MARKER:
        return play_command(all, event, event->marker.seq, event->marker.queue, event->marker.event_handle);
    case TRACE_EVENT_WAIT:
        return play_command(all, event, 0, NULL, NULL);
    case TRACE_EVENT_BLOCKING:
        if (g_hash_table_lookup(all->by_thread, thread) == &unset_user_event ||
            g_hash_table_lookup(all->by_queue, event->blocking.queue) == &unset_user_event)
            event->held = HELD_BY_USER_EVENT;
        return;
    case TRACE_EVENT_DEPENDS:
        return put(all->by_thread, thread,
                   join(take(all->by_thread, thread),
                        g_hash_table_lookup(all->events, event->depends.event_handle)));
    case TRACE_EVENT_USER_EVENT:
        return put(all->events, event->user_event.event_handle,
                   event->user_event.status > 0 ? &unset_user_event : NULL);
    default:
        return;
    }
}

uint64_t dependencies_count_absent(const struct dependencies *all)
{
    /* One thread uses up each block. With several, nothing says how far a block was used. */
    uint64_t numbered = all->several_threads ? 0 : all->highest;
    g_autoptr(GList) places = all->several_threads ? g_hash_table_get_values(all->blocks) : NULL;
    for (const GList *link = places; link; link = link->next)
        numbered += GPOINTER_TO_SIZE(link->data);
    return MAX(numbered, all->commands) - all->commands;
}
