#include "tools/analysis/model/unfinished.h"

#include "base/clock.h"
#include "tools/analysis/model/document.h"
#include "tools/analysis/model/variants.h"
#include "tools/analysis/read/logbook.h"

#define MOST_LISTED 100
/* A process that was silent in a wait for less than this may only have been interrupted. */
#define SHORTEST_HANG ((int64_t)SECOND)
/* And one that was silent for less than this may have outlived the recording. */
#define SHORTEST_SILENCE (100 * (int64_t)MILLISECOND)

struct wait {
    struct unfinished unfinished;
    struct queue *queue;
    bool is_open;
};

void unfinished_follow_waits(struct unfinished_history *history, const struct event *event,
                             struct queue *queue, struct origin *origin)
{
    bool ends = (event->kind == TRACE_EVENT_WAIT && !event->flush) ||
                (event->kind == TRACE_EVENT_TRANSFER && event->transfer.blocking);
    if (!ends && event->kind != TRACE_EVENT_BLOCKING)
        return;
    history->waits = history->waits ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct wait *wait = g_hash_table_lookup(history->waits, GINT_TO_POINTER(event->tid));
    if (!wait)
        g_hash_table_insert(history->waits, GINT_TO_POINTER(event->tid), wait = g_new(struct wait, 1));
    *wait = (struct wait){{.wait = ends ? NULL : g_intern_string(event->blocking.kind),
                           .origin = origin,
                           .begin = event->begin,
                           .user_event = event->held == HELD_BY_USER_EVENT,
                           .awaited = true},
                          queue,
                          !ends};
}

static GList *list_waits(const struct unfinished_history *history)
{
    return history->waits ? g_hash_table_get_values(history->waits) : NULL;
}

void unfinished_add_command(struct unfinished_history *history, struct unfinished command,
                            struct queue *queue)
{
    g_autoptr(GList) waits = list_waits(history);
    for (const GList *link = waits; link; link = link->next) {
        const struct wait *wait = link->data;
        command.awaited |= wait->is_open && wait->queue == queue;
    }
    /* A transfer that nobody waited for is not worth listing. */
    if (command.awaited || command.command->shape.kernel)
        history->commands = g_list_prepend(history->commands, g_memdup(&command, sizeof command));
}

/* Without the time at which the application ended, the recording may have gone on for long after it was
 * interrupted. Then a command that has ended before is not taken to have hung. */
int64_t unfinished_end_process(GArray *all, struct unfinished_history *history,
                               const struct playback_totals *totals, int32_t pid, struct window silence)
{
    int64_t ended = json_integer_value(document_get(totals->recording, "ended.at_ns"));
    int64_t ns = silence.to - silence.from;
    bool known =
        !logbook_is_cut_short(totals->recording) && ns >= (ended ? -SHORTEST_SILENCE : SHORTEST_SILENCE);
    bool waiting = false, interrupted = false;
    guint first = all->len;
    for (const GList *link = history->commands; link && known; link = link->next) {
        const struct unfinished *one = link->data;
        interrupted |= !ended && one->command->device.count;
        if (one->awaited || !history->skips_times)
            g_array_append_vals(all, one, 1);
    }
    g_autoptr(GList) waits = list_waits(history);
    for (const GList *link = waits; link && known; link = link->next) {
        const struct wait *wait = link->data;
        waiting |= wait->is_open;
        g_array_append_vals(all, &wait->unfinished, wait->is_open);
    }
    bool hung = waiting && !interrupted && ns >= SHORTEST_HANG;
    for (guint i = first; i < all->len; i++) {
        struct unfinished *one = &g_array_index(all, struct unfinished, i);
        one->pid = pid;
        one->hung = hung && one->awaited;
    }
    g_clear_pointer(&history->waits, g_hash_table_destroy);
    g_list_free_full(g_steal_pointer(&history->commands), g_free);
    return hung ? ns : 0;
}

static int rank_of(const struct unfinished *one)
{
    return 4 * one->hung + 2 * one->awaited + !one->wait;
}

static int in_order(const void *a, const void *b)
{
    const struct unfinished *left = a, *right = b;
    return rank_of(right) - rank_of(left) ?: (left->begin > right->begin) - (left->begin < right->begin);
}

json_t *unfinished_describe(GArray *all, int64_t zero)
{
    json_t *rows = json_array();
    g_array_sort(all, in_order);
    for (guint i = 0; i < MIN(all->len, MOST_LISTED); i++) {
        const struct unfinished *one = &g_array_index(all, struct unfinished, i);
        const struct operation *kernel = one->command ? one->command->shape.kernel : NULL;
        json_t *row = json_pack("{s:o, s:o, s:o, s:i, s:I, s:I, s:b, s:b, s:o}", "kernel",
                                document_text_or_null(kernel ? kernel->name : NULL), "transfer",
                                document_text_or_null(one->command && !kernel ? one->command->name : NULL),
                                "wait", document_text_or_null(one->wait), "pid", one->pid, "at_ns",
                                (json_int_t)(one->begin - zero), "behind", (json_int_t)one->behind,
                                "user_event", one->user_event, "hung", one->hung, "sites",
                                tally_sites_of_call(one->origin, kernel ? TALLY_LAUNCHES : TALLY_BY_TIME));
        json_auto_t *identity = kernel ? variants_describe_identity(one->command) : json_object();
        json_object_update(row, identity);
        json_array_append_new(rows, row);
    }
    return rows;
}
