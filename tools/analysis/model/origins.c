#include "tools/analysis/model/origins.h"

/* In all. The calls of further origins have no site. */
#define MOST_ORIGINS 200000
#define MOST_SINGLES 50000

struct origins {
    struct sites *sites;
    GPtrArray *all;
    GPtrArray *singles;
    uint64_t calls_without;
};

static void free_origin(void *origin)
{
    g_array_unref(((struct origin *)origin)->parts);
    g_free(origin);
}

struct origins *origins_new(void)
{
    struct origins *origins = g_new(struct origins, 1);
    *origins = (struct origins){sites_new(), g_ptr_array_new_with_free_func(free_origin),
                                g_ptr_array_new_with_free_func(g_free), 0};
    return origins;
}

void origins_free(struct origins *origins)
{
    sites_free(origins->sites);
    g_ptr_array_unref(origins->all);
    g_ptr_array_unref(origins->singles);
    g_free(origins);
}

uint64_t origins_count_changed_files(const struct origins *origins)
{
    return sites_count_changed_files(origins->sites);
}

uint64_t origins_count_calls_without(const struct origins *origins)
{
    return origins->calls_without;
}

static void add_stack(struct origins *origins, struct origin *origin, const struct event *event)
{
    const struct trace_stack *stack = &event->stack;
    const struct site *site = sites_find(origins->sites, stack, &origin->is_caller);
    struct origin *single = g_steal_pointer(&origin->awaited);
    if (single && origin->awaited_tid == event->tid) {
        single->site = origin->site = site;
        origin->calls--;
        return;
    }
    guint i = 0;
    while (i < origin->parts->len && g_array_index(origin->parts, struct origin_part, i).site != site)
        i++;
    if (i == origin->parts->len)
        g_array_append_vals(origin->parts, &(struct origin_part){site, 0}, 1);
    g_array_index(origin->parts, struct origin_part, i).weight += MAX(stack->weight, 1);
    origin->weight += MAX(stack->weight, 1);
    origin->stacks++;
}

static struct origin *add_call(struct origins *origins, struct origin *origin, const struct event *event)
{
    origin->awaited = NULL;
    if (origin->calls++ || event->kind == TRACE_EVENT_LAUNCH || origins->singles->len >= MOST_SINGLES)
        return origin;
    origin->awaited = g_memdup(&(struct origin){.whole = origin}, sizeof *origin);
    origin->awaited_tid = event->tid;
    g_ptr_array_add(origins->singles, origin->awaited);
    return origin->awaited;
}

struct origin *origins_play(struct origins *origins, struct process_origins *process,
                            const struct event *event)
{
    if (!event->origin)
        return NULL;
    process->by_number = process->by_number ?: g_hash_table_new(NULL, NULL);
    struct origin *origin = g_hash_table_lookup(process->by_number, GUINT_TO_POINTER(event->origin));
    if (!origin && origins->all->len >= MOST_ORIGINS) {
        origins->calls_without += event->kind != TRACE_EVENT_STACK;
        return NULL;
    }
    if (!origin) {
        origin = g_new0(struct origin, 1);
        origin->whole = origin;
        origin->parts = g_array_new(false, false, sizeof(struct origin_part));
        g_ptr_array_add(origins->all, origin);
        g_hash_table_insert(process->by_number, GUINT_TO_POINTER(event->origin), origin);
    }
    if (event->kind != TRACE_EVENT_STACK)
        return add_call(origins, origin, event);
    add_stack(origins, origin, event);
    return origin;
}

void origins_end_process(struct process_origins *process)
{
    g_clear_pointer(&process->by_number, g_hash_table_destroy);
}
