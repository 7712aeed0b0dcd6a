#include "tools/analysis/read/ranges.h"

#include <glib.h>
#include <string.h>

/* In all processes. Past this, a process forgets its oldest open range for each new one. */
#define MOST_OPEN 50000

struct thread {
    uint64_t launches;
    GQueue pushed;
};

struct open_range {
    /* Until it ends, `launches` is the count before it. */
    struct range range;
    uint64_t id;
    struct thread *thread; /* NULL for a started range */
    GList in_process;
    GList in_stack;
    char texts[];
};

struct ranges {
    struct range_counts *counts;
    uint64_t launches;
    GHashTable *threads;
    GHashTable *started;
    GQueue started_in_order;
    GQueue open;
    struct open_range *ended;
};

struct ranges *ranges_new(struct range_counts *counts)
{
    struct ranges *ranges = g_new0(struct ranges, 1);
    ranges->counts = counts;
    ranges->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ranges->started = g_hash_table_new(g_int64_hash, g_int64_equal);
    return ranges;
}

void ranges_free(struct ranges *ranges)
{
    while (ranges_end_one(ranges, 0, &(struct range){0}))
        continue;
    g_hash_table_destroy(ranges->threads);
    g_hash_table_destroy(ranges->started);
    g_free(ranges->ended);
    g_free(ranges);
}

void ranges_count_launch(struct ranges *ranges, int32_t tid)
{
    struct thread *thread = g_hash_table_lookup(ranges->threads, GINT_TO_POINTER(tid));
    ranges->launches++;
    if (thread)
        thread->launches++;
}

size_t ranges_list_open(struct ranges *ranges, int32_t tid, struct range **list, size_t most)
{
    struct thread *thread = g_hash_table_lookup(ranges->threads, GINT_TO_POINTER(tid));
    GList *stacks[] = {thread ? thread->pushed.head : NULL, ranges->started_in_order.head};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        for (GList *link = stacks[i]; link && count < most; link = link->next)
            list[count++] = &((struct open_range *)link->data)->range;
    }
    return count;
}

static bool end(struct ranges *ranges, struct open_range *open, int64_t time, struct range *ended)
{
    if (!open)
        return false;
    ranges->counts->open--;
    g_queue_unlink(&ranges->open, &open->in_process);
    g_queue_unlink(open->thread ? &open->thread->pushed : &ranges->started_in_order, &open->in_stack);
    if (!open->thread)
        g_hash_table_remove(ranges->started, &open->id);
    *ended = open->range;
    ended->end = MAX(time, ended->begin);
    ended->launches = (open->thread ? open->thread->launches : ranges->launches) - ended->launches;
    g_free(ranges->ended);
    ranges->ended = open;
    return true;
}

bool ranges_end_one(struct ranges *ranges, int64_t time, struct range *ended)
{
    return end(ranges, g_queue_peek_head(&ranges->open), time, ended);
}

static void begin(struct ranges *ranges, const struct event *event, struct thread *thread)
{
    const struct trace_range *from = &event->range;
    if (ranges->counts->open++ >= MOST_OPEN)
        ranges->counts->forgotten += ranges_end_one(ranges, 0, &(struct range){0});
    struct open_range *open = g_malloc(sizeof *open + strlen(from->name) + strlen(from->domain) + 2);
    *open =
        (struct open_range){.id = from->id, .thread = thread, .in_process.data = open, .in_stack.data = open};
    char *domain = stpcpy(open->texts, from->name) + 1;
    stpcpy(domain, from->domain);
    open->range = (struct range){open->texts,  domain, from->thread,
                                 event->begin, 0,      thread ? thread->launches : ranges->launches,
                                 NULL};
    g_queue_push_tail_link(&ranges->open, &open->in_process);
    g_queue_push_head_link(thread ? &thread->pushed : &ranges->started_in_order, &open->in_stack);
    if (!thread)
        g_hash_table_insert(ranges->started, &open->id, open);
}

bool ranges_play(struct ranges *ranges, const struct event *event, struct range *ended)
{
    const struct trace_range *range = &event->range;
    if (range->action == TRACE_RANGE_START || range->action == TRACE_RANGE_END) {
        /* The numbers start again after an exec. */
        bool did_end = end(ranges, g_hash_table_lookup(ranges->started, &range->id), event->begin, ended);
        if (range->action == TRACE_RANGE_START)
            begin(ranges, event, NULL);
        return did_end;
    }
    struct thread *thread = g_hash_table_lookup(ranges->threads, GINT_TO_POINTER(range->thread));
    if (!thread)
        g_hash_table_insert(ranges->threads, GINT_TO_POINTER(range->thread),
                            thread = g_new0(struct thread, 1));
    if (range->action == TRACE_RANGE_PUSH)
        begin(ranges, event, thread);
    /* Each domain has a stack of its own. */
    for (GList *link = thread->pushed.head; link && range->action == TRACE_RANGE_POP; link = link->next) {
        if (strcmp(((struct open_range *)link->data)->range.domain, range->domain) == 0)
            return end(ranges, link->data, event->begin, ended);
    }
    return false;
}
