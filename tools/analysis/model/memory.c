#include "tools/analysis/model/memory.h"

/* In one trace. Further ones are counted, but not followed. */
#define MOST_LIVE 500000
#define MOST_SIZES 100000
/* Fewer allocations from one origin are buffers that were made when they were first needed. */
#define LEAST_GROWTH 10
/* Smaller memory comes from a heap that has been used before. */
#define LEAST_FRESH (128 << 10)

struct live {
    struct origin *origin;
    uint64_t bytes;
    uint64_t ns;
    uint64_t launches_before;
    bool recycled;
};

/* Of one size: the releases that no later allocation has made up for. */
struct released {
    uint64_t count;
    uint64_t latest_ns;
    /* The latest allocation of this size that reached the driver. */
    uint64_t driver_ns;
};

struct late {
    uint64_t count;
    uint64_t first;
    uint64_t latest;
};

struct memory memory_new(void)
{
    return (struct memory){.kinds = operations_new()};
}

void memory_free(struct memory *memory)
{
    operations_free(&memory->kinds);
    tally_free(&memory->live_calls);
    tally_free(&memory->again_calls);
    tally_free(&memory->view_calls);
    tally_free(&memory->growth_calls);
}

static void release(struct memory *memory, struct memory_history *history, const struct trace_memory *event)
{
    const struct live *live = g_hash_table_lookup(history->live, event->handle);
    uint64_t driver_ns = live && !live->recycled ? live->ns : 0;
    if (g_hash_table_remove(history->live, event->handle))
        memory->followed--;
    else if (history->live_beyond && event->bytes)
        history->live_beyond--;
    struct released *released = g_hash_table_lookup(history->released, GSIZE_TO_POINTER(event->bytes));
    if (!released && memory->sizes < MOST_SIZES)
        memory->sizes += g_hash_table_insert(history->released, GSIZE_TO_POINTER(event->bytes),
                                             released = g_new0(struct released, 1));
    if (released)
        *released = (struct released){released->count + 1, event->host_ns, driver_ns ?: released->driver_ns};
}

static void allocate(struct memory *memory, struct memory_history *history, const struct trace_memory *event,
                     const struct live *live)
{
    struct operation *kind = operations_find(&memory->kinds, event->kind);
    double bytes = (double)event->bytes;
    /* It has no memory of its own, but making it takes time. */
    bool is_view = strcmp(event->kind, "view") == 0;
    memory->allocations += !is_view;
    kind->count++;
    kind->bytes += bytes;
    histogram_add(&kind->host, event->host_ns);
    tally_add(&kind->calls, live->origin, (double)event->host_ns, bytes);
    if (!is_view && memory->followed < MOST_LIVE)
        memory->followed +=
            g_hash_table_insert(history->live, (void *)event->handle, g_memdup(live, sizeof *live));
    else
        history->live_beyond += !is_view;
    struct released *released = g_hash_table_lookup(history->released, GSIZE_TO_POINTER(event->bytes));
    if (released && released->count) {
        double ns = (double)(event->host_ns + released->latest_ns);
        released->count--;
        sum_add(is_view ? &memory->views_again : &memory->again, ns);
        memory->again_bytes += bytes;
        if (event->recycled) {
            sum_add(&memory->recycled, ns);
            memory->recycled_bytes += bytes;
            memory->unrecycled_ns += (double)released->driver_ns;
        } else if (event->bytes >= LEAST_FRESH && !event->copied) {
            memory->fresh_bytes += bytes;
            history->has_fresh = true;
        }
        tally_add(is_view ? &memory->view_calls : &memory->again_calls, live->origin, ns, bytes);
    }
}

void memory_add(struct memory *memory, struct memory_history *history, const struct trace_memory *event,
                struct origin *origin, uint64_t launches)
{
    if (!history->live) {
        history->live = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        history->released = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    /* Threads write their events in any order. The numbers start again after an exec. */
    if (event->number > history->latest_number || event->number == 1) {
        history->latest_number = event->number;
        memory->live_bytes += event->live_bytes - history->live_bytes;
        history->live_bytes = event->live_bytes;
    }
    uint64_t peak = MAX(history->peak_bytes, event->live_bytes + (event->released ? event->bytes : 0));
    memory->peak_bytes += peak - history->peak_bytes;
    history->peak_bytes = peak;
    if (event->released)
        release(memory, history, event);
    else
        allocate(memory, history, event,
                 &(struct live){origin, event->bytes, event->host_ns, launches, event->recycled});
}

static struct origin *whole_origin(const struct live *live)
{
    return live->origin ? live->origin->whole : NULL;
}

/* By origin: the live allocations that were made after the first launch, and after how many launches. */
static GHashTable *count_late(const GList *all)
{
    GHashTable *by_origin = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (; all; all = all->next) {
        const struct live *live = all->data;
        struct late *late = g_hash_table_lookup(by_origin, whole_origin(live));
        if (!late)
            g_hash_table_insert(by_origin, whole_origin(live),
                                late = g_memdup(&(struct late){.first = UINT64_MAX}, sizeof *late));
        late->count += live->launches_before > 0;
        late->first = MIN(late->first, live->launches_before);
        late->latest = MAX(late->latest, live->launches_before);
    }
    return by_origin;
}

void memory_end_process(struct memory *memory, struct memory_history *history, uint64_t launches)
{
    if (!history->live)
        return;
    memory->live_allocations += g_hash_table_size(history->live) + history->live_beyond;
    memory->not_followed += history->live_beyond;
    g_autoptr(GList) all = g_hash_table_get_values(history->live);
    g_autoptr(GHashTable) by_origin = count_late(all);
    for (const GList *link = all; link; link = link->next) {
        const struct live *live = link->data;
        const struct late *late = g_hash_table_lookup(by_origin, whole_origin(live));
        tally_add(&memory->live_calls, live->origin, (double)live->ns, (double)live->bytes);
        if (live->launches_before && late->count >= LEAST_GROWTH && late->latest > late->first &&
            2 * late->latest >= launches) {
            sum_add(&memory->growth, (double)live->ns);
            memory->growth_bytes += (double)live->bytes;
            tally_add(&memory->growth_calls, live->origin, (double)live->ns, (double)live->bytes);
        }
    }
    memory->followed -= g_hash_table_size(history->live);
    memory->sizes -= g_hash_table_size(history->released);
    g_hash_table_destroy(history->live);
    g_hash_table_destroy(history->released);
    *history = (struct memory_history){.live_bytes = history->live_bytes, .peak_bytes = history->peak_bytes};
}
