#include "tools/analysis/model/idle.h"

#include "base/clock.h"

/* A queue reports its commands up to this many late. */
#define RUNS_KEPT 16384
#define CALLS_KEPT 262144
/* Past this many calls and runs in all processes, each keeps a small part of the above. */
#define MOST_HELD 1000000
#define SMALL_PART 32
#define MOST_IDLE_THREADS 1024
/* A shorter piece of the host's work is the way from one call to the next. */
#define SHORTEST_WORK (20 * (int64_t)MICROSECOND)
#define LONG_PIECE (200 * (int64_t)MICROSECOND)

struct thread {
    GArray *calls;
    double in_calls_ns[CAUSE_COUNT + 1];
};

struct idle_history {
    struct idle *idle;
    const struct build_history *builds;
    const int64_t *begin;
    GHashTable *threads;
    GArray *user_events;
    GArray *runs;
    bool disordered;
    size_t calls;
    size_t added;
    /* Of the runs that are no longer held. */
    struct usage all, kernels, transfers;
    int64_t last_start;
    double gaps_ns;
    struct call last_call;
    int32_t last_tid;
    struct usage in_calls[CAUSE_COUNT + 1];
    double busiest_thread_ns[CAUSE_COUNT + 1];
};

static void free_thread(void *thread)
{
    g_array_unref(((struct thread *)thread)->calls);
    g_free(thread);
}

struct idle_history *idle_begin_process(struct idle *idle, const struct build_history *builds,
                                        const int64_t *begin)
{
    struct idle_history *history = g_new0(struct idle_history, 1);
    *history = (struct idle_history){idle,
                                     builds,
                                     begin,
                                     g_hash_table_new_full(NULL, NULL, NULL, free_thread),
                                     g_array_new(false, false, sizeof(struct call)),
                                     .runs = g_array_new(false, false, sizeof(struct run))};
    return history;
}

static void use(struct usage *usage, int64_t begin, int64_t end)
{
    usage->busy_ns += (double)MAX(end - MAX(begin, usage->last_end), 0);
    usage->last_end = MAX(usage->last_end, end);
}

static void blame(struct causes *causes, const struct call *call, int64_t ns)
{
    if (ns <= 0)
        return;
    causes->ns[call->cause] += (double)ns;
    causes->transfer_ns[call->cause] += call->is_transfer ? (double)ns : 0;
    causes->pieces[call->cause]++;
    causes->long_pieces[call->cause] += ns >= LONG_PIECE;
    tally_add(&causes->calls[call->cause], call->origin, (double)ns, 0);
}

/* A thread that makes no call may be waiting for another that builds. */
static void blame_host(struct idle_history *history, struct causes *causes, int64_t from, int64_t to,
                       struct origin *before, struct origin *after)
{
    if (to - from < SHORTEST_WORK) {
        causes->ns[CAUSE_HOST_WORK] += (double)MAX(to - from, 0);
        return;
    }
    int64_t building = (int64_t)builds_time_between(history->builds, from, to);
    blame(causes, &(struct call){.cause = CAUSE_BUILDING}, building);
    blame(causes, &(struct call){.cause = CAUSE_HOST_WORK, .origin = after}, to - from - building);
    tally_add(&causes->before[CAUSE_HOST_WORK], before, (double)(to - from - building), 0);
}

static guint count_ended(const GArray *calls, int64_t time)
{
    guint low = 0, high = calls->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(calls, struct call, middle).end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Divides a stretch of time by what one thread did in it. */
static void explain(struct idle_history *history, struct causes *causes, int32_t tid, int64_t from,
                    int64_t to)
{
    const struct thread *thread =
        from < to ? g_hash_table_lookup(history->threads, GINT_TO_POINTER(tid)) : NULL;
    struct origin *before = NULL;
    for (guint i = thread ? count_ended(thread->calls, from) : 0; thread && from < to; i++) {
        const struct call *call = &g_array_index(thread->calls, struct call, i);
        before = i ? call[-1].origin : NULL;
        if (i == thread->calls->len)
            break;
        blame_host(history, causes, from, MIN(call->begin, to), before, call->origin);
        blame(causes, call, MIN(call->end, to) - MAX(call->begin, from));
        from = MAX(from, call->end);
    }
    blame_host(history, causes, from, to, before, NULL);
}

/* Until the next command was enqueued, its thread is at fault. After that, it is whatever held the command.
 */
static void explain_gap(struct idle_history *history, int64_t from, const struct run *run)
{
    struct causes *gaps = &history->idle->gaps;
    struct call delay = run->delay;
    history->gaps_ns += (double)(delay.end - from);
    explain(history, gaps, run->tid, from, MIN(delay.begin, delay.end));
    from = MAX(from, delay.begin);
    if (delay.cause == CAUSE_USER_EVENT) {
        guint count = count_ended(history->user_events, delay.end);
        const struct call *set = count ? &g_array_index(history->user_events, struct call, count - 1) : NULL;
        if (set && set->end > from) {
            blame(gaps, set, set->end - from);
            tally_add(&gaps->before[CAUSE_USER_EVENT], delay.origin, (double)(set->end - from), 0);
            from = set->end;
        }
        delay.cause = CAUSE_LAUNCHING;
    }
    blame(gaps, &delay, delay.end - from);
}

static void settle_run(struct idle_history *history, const struct run *run)
{
    int64_t start = run->delay.end;
    struct usage *usages[] = {run->queue, run->device, &history->all,
                              run->is_transfer ? &history->transfers : &history->kernels};
    if (!history->all.last_end) {
        history->all.last_end = MAX(MIN(run->delay.begin, start), *history->begin);
        explain(history, &history->idle->edges, run->tid, *history->begin, history->all.last_end);
    }
    if (start > history->all.last_end)
        explain_gap(history, history->all.last_end, run);
    /* In the part of this device's gap that was no gap of the process, another device was busy. */
    int64_t elsewhere = start - run->device->last_end - (int64_t)(history->gaps_ns - run->device->gaps_then);
    if (run->device->last_end && elsewhere > 0) {
        blame(&history->idle->gaps, &(struct call){.cause = CAUSE_OTHER_QUEUE, .origin = run->delay.origin},
              elsewhere);
        history->idle->elsewhere_ns += (double)elsewhere;
    }
    run->device->gaps_then = history->gaps_ns;
    for (size_t i = 0; i < G_N_ELEMENTS(usages); i++) {
        /* It was reported too late to be sorted, so what it overlaps is not known. */
        if (start < history->last_start)
            usages[i]->busy_ns += (double)(MIN(run->end, MAX(usages[i]->last_end, start)) - start);
        use(usages[i], start, run->end);
    }
    history->last_start = MAX(history->last_start, start);
}

static int by_start(const void *a, const void *b)
{
    int64_t left = ((const struct run *)a)->delay.end, right = ((const struct run *)b)->delay.end;
    return (left > right) - (left < right);
}

static void settle_runs(struct idle_history *history, guint keep)
{
    if (history->disordered)
        g_array_sort(history->runs, by_start);
    history->disordered = false;
    guint count = MAX(history->runs->len, keep) - keep;
    for (guint i = 0; i < count; i++)
        settle_run(history, &g_array_index(history->runs, struct run, i));
    g_array_remove_range(history->runs, 0, count);
    history->idle->held -= count;
}

/* Drops the calls that no gap can reach, or else half. The oldest that stays then stands for the others. */
static void drop_calls(struct idle_history *history, GArray *calls, bool half)
{
    guint old = MAX(count_ended(calls, history->all.last_end), 1) - 1;
    guint count = MAX(old, half ? calls->len / 2 : 0);
    if (count > old)
        g_array_index(calls, struct call, count).begin = g_array_index(calls, struct call, old).begin;
    g_array_remove_range(calls, 0, count);
    history->calls -= count;
    history->idle->held -= count;
}

static void make_room(struct idle_history *history)
{
    size_t part = history->idle->held++ > MOST_HELD ? SMALL_PART : 1;
    if (++history->added < 2 * RUNS_KEPT / part)
        return;
    history->added = 0;
    settle_runs(history, RUNS_KEPT / part);
    bool half = history->calls > CALLS_KEPT / part;
    drop_calls(history, history->user_events, half);
    GHashTableIter each;
    g_hash_table_iter_init(&each, history->threads);
    for (void *thread; g_hash_table_iter_next(&each, NULL, &thread);) {
        GArray *calls = ((struct thread *)thread)->calls;
        drop_calls(history, calls, half);
        if (g_hash_table_size(history->threads) > MOST_IDLE_THREADS && calls->len == 1) {
            history->calls--;
            history->idle->held--;
            g_hash_table_iter_remove(&each);
        }
    }
}

void idle_add_call(struct idle_history *history, int32_t tid, struct call call)
{
    make_room(history);
    struct thread *thread = g_hash_table_lookup(history->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->calls = g_array_new(false, false, sizeof call);
        g_hash_table_insert(history->threads, GINT_TO_POINTER(tid), thread);
    }
    g_array_append_val(thread->calls, call);
    history->calls++;

    int kind = call.is_transfer ? CAUSE_COUNT : (int)call.cause;
    history->idle->in_calls_ns[kind] += (double)(call.end - call.begin);
    thread->in_calls_ns[kind] += (double)(call.end - call.begin);
    history->busiest_thread_ns[kind] = MAX(history->busiest_thread_ns[kind], thread->in_calls_ns[kind]);
    use(&history->in_calls[kind], call.begin, call.end);

    /* An allocation may come long before or after the work. */
    if (!*history->begin)
        return;
    int64_t from = MAX(history->last_call.end, *history->begin);
    blame_host(history, &history->idle->host, from, call.begin, history->last_call.origin, call.origin);
    blame(&history->idle->host, &call, call.end - MAX(call.begin, from));
    history->last_call = call;
    history->last_tid = tid;
}

void idle_add_user_event(struct idle_history *history, int64_t time, struct origin *origin)
{
    make_room(history);
    g_array_append_vals(history->user_events, (&(struct call){time, time, origin, CAUSE_USER_EVENT, false}),
                        1);
    history->calls++;
}

void idle_add_run(struct idle_history *history, struct run run)
{
    make_room(history);
    guint count = history->runs->len;
    history->disordered |= count && by_start(&run, &g_array_index(history->runs, struct run, count - 1)) < 0;
    g_array_append_val(history->runs, run);
}

void idle_end_process(struct idle_history *history, int64_t waited, int64_t end)
{
    struct idle *idle = history->idle;
    settle_runs(history, 0);
    int64_t from = MAX(history->all.last_end, *history->begin);
    explain(history, &idle->gaps, history->last_tid, from, waited);
    explain(history, &idle->edges, history->last_tid, MAX(from, waited), end);
    /* A release may come long after the run's end, and the time before it is not the host's work. */
    double late_ns = (double)MAX(history->last_call.begin - end, 0);
    idle->host.ns[CAUSE_HOST_WORK] = MAX(idle->host.ns[CAUSE_HOST_WORK] - late_ns, 0);
    idle->kernel_ns += history->kernels.busy_ns;
    idle->transfer_ns += history->transfers.busy_ns;
    idle->busy_ns += history->all.busy_ns;
    /* Both figures are lower bounds of the elapsed time, so the larger is closer. */
    for (int kind = 0; kind <= CAUSE_COUNT; kind++)
        idle->elapsed_ns[kind] += MAX(history->in_calls[kind].busy_ns, history->busiest_thread_ns[kind]);
    idle->held -= history->calls;
    g_hash_table_destroy(history->threads);
    g_array_unref(history->user_events);
    g_array_unref(history->runs);
    g_free(history);
}

void idle_merge(struct causes *causes, const struct causes *more)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        causes->ns[cause] += more->ns[cause];
        causes->transfer_ns[cause] += more->transfer_ns[cause];
        tally_merge(&causes->calls[cause], &more->calls[cause]);
        tally_merge(&causes->before[cause], &more->before[cause]);
    }
}

void idle_free_causes(struct causes *causes)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        tally_free(&causes->calls[cause]);
        tally_free(&causes->before[cause]);
    }
}

void idle_free(struct idle *idle)
{
    idle_free_causes(&idle->gaps);
    idle_free_causes(&idle->edges);
    idle_free_causes(&idle->host);
}

json_t *idle_sites(const struct causes *causes, enum cause cause)
{
    json_auto_t *before = tally_sites(&causes->before[cause], TALLY_BY_TIME);
    json_auto_t *calls = tally_sites(&causes->calls[cause], TALLY_BY_TIME);
    const char *role = cause == CAUSE_HOST_WORK || json_array_size(before) ? "after" : "in";
    json_t *sites = json_array();
    for (size_t i = 0; i < MAX(json_array_size(before), json_array_size(calls)); i++) {
        if (json_object_set_new(json_array_get(before, i), "role", json_string("before")) == 0)
            json_array_append(sites, json_array_get(before, i));
        if (json_object_set_new(json_array_get(calls, i), "role", json_string(role)) == 0)
            json_array_append(sites, json_array_get(calls, i));
    }
    return sites;
}
