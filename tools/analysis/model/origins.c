#include "tools/analysis/model/origins.h"

/* In all. The calls of further origins have no site. */
#define MOST_ORIGINS 300000

struct origins {
    struct sites *sites;
    GPtrArray *all;
};

static void free_origin(void *origin)
{
    g_array_unref(((struct origin *)origin)->parts);
    g_free(origin);
}

struct origins *origins_new(void)
{
    struct origins *origins = g_new(struct origins, 1);
    *origins = (struct origins){sites_new(), g_ptr_array_new_with_free_func(free_origin)};
    return origins;
}

void origins_free(struct origins *origins)
{
    sites_free(origins->sites);
    g_ptr_array_unref(origins->all);
    g_free(origins);
}

uint64_t origins_count_changed_files(const struct origins *origins)
{
    return sites_count_changed_files(origins->sites);
}

static void add_stack(struct origins *origins, struct origin *origin, const struct trace_stack *stack)
{
    const struct site *site = sites_find(origins->sites, stack, &origin->is_caller);
    guint i = 0;
    while (i < origin->parts->len && g_array_index(origin->parts, struct origin_part, i).site != site)
        i++;
    if (i == origin->parts->len)
        g_array_append_vals(origin->parts, &(struct origin_part){site, 0}, 1);
    g_array_index(origin->parts, struct origin_part, i).weight += MAX(stack->weight, 1);
    origin->weight += MAX(stack->weight, 1);
    origin->stacks++;
}

struct origin *origins_play(struct origins *origins, struct process_origins *process,
                            const struct event *event)
{
    if (!event->origin)
        return NULL;
    process->by_number = process->by_number ?: g_hash_table_new(NULL, NULL);
    struct origin *origin = g_hash_table_lookup(process->by_number, GUINT_TO_POINTER(event->origin));
    if (!origin && origins->all->len >= MOST_ORIGINS)
        return NULL;
    if (!origin) {
        origin = g_new0(struct origin, 1);
        origin->parts = g_array_new(false, false, sizeof(struct origin_part));
        g_ptr_array_add(origins->all, origin);
        g_hash_table_insert(process->by_number, GUINT_TO_POINTER(event->origin), origin);
    }
    if (event->kind == TRACE_EVENT_STACK)
        add_stack(origins, origin, &event->stack);
    else
        origin->calls++;
    return origin;
}

void origins_end_process(struct process_origins *process)
{
    g_clear_pointer(&process->by_number, g_hash_table_destroy);
}
