#include "tools/analysis/read/playback.h"

#include "base/clock.h"
#include "tools/analysis/read/dependencies.h"
#include "tools/analysis/read/logbook.h"
#include "tools/analysis/read/traces.h"
#include "tools/common/cli.h"

/* The shim reports a command's times within 16384 commands of its queue, or never. */
#define MOST_PENDING_IN_QUEUE 20000
#define MOST_PENDING 500000
#define MOST_EARLY 4096
/* In one trace. A process's further queues count as one. */
#define MOST_QUEUES 20000

struct pending {
    struct command command;
    GList in_queue;
    GList in_trace;
};

struct known_queue {
    struct queue queue;
    GQueue pending;
};

/* When a process was recorded, by the time since boot: each session measures the boot's date anew. */
struct stretch {
    int64_t boot;
    int64_t from;
    int64_t to;
};

struct known_process {
    struct process process;
    GArray *earlier_stretches;
    struct dependencies *dependencies;
    /* The rest belongs to the current trace; `queues` is NULL until the process appears in it. */
    struct stretch stretch;
    GHashTable *queues;
    GHashTable *pending;
    /* Device events that another thread recorded before their command's own event. */
    GHashTable *early;
    struct ranges *ranges; /* NULL until it has one */
};

struct player {
    const struct playback_visitor *visitor;
    void *context;
    struct playback_totals *totals;
    const json_t *exits;
    /* By "pid rank host". */
    GHashTable *processes;
    /* The rest belongs to the current trace. */
    long rank;
    GHashTable *by_pid;
    struct known_process *latest;
    GPtrArray *in_order;
    GQueue pending;
    size_t queue_count;
};

static void free_process(void *data)
{
    struct known_process *known = data;
    g_array_unref(known->earlier_stretches);
    dependencies_free(known->dependencies);
    g_free(known);
}

static struct known_process *find_process(struct player *player, const char *host, int32_t pid)
{
    struct known_process *known = g_hash_table_lookup(player->by_pid, GINT_TO_POINTER(pid));
    if (known)
        return known;
    g_autofree char *name = g_strdup_printf("%d %ld %s", pid, player->rank, host);
    known = g_hash_table_lookup(player->processes, name);
    if (!known) {
        known = g_new0(struct known_process, 1);
        g_autofree char *key = g_strdup_printf("%d", pid);
        known->process = (struct process){g_intern_string(host), pid,
                                          .exited = json_integer_value(json_object_get(player->exits, key))};
        known->earlier_stretches = g_array_new(false, false, sizeof(struct stretch));
        known->dependencies = dependencies_new();
        g_hash_table_insert(player->processes, g_steal_pointer(&name), known);
    }
    g_hash_table_insert(player->by_pid, GINT_TO_POINTER(pid), known);
    return known;
}

static bool was_seen(const struct known_process *known, const struct event *event)
{
    int64_t uptime = event->end - event->boot;
    for (guint i = 0; i < known->earlier_stretches->len; i++) {
        const struct stretch *earlier = &g_array_index(known->earlier_stretches, struct stretch, i);
        if (uptime >= earlier->from && uptime <= earlier->to &&
            llabs(event->boot - earlier->boot) < (int64_t)SECOND)
            return true;
    }
    return false;
}

static void begin_process(struct player *player, struct known_process *known, const struct event *event)
{
    known->stretch = (struct stretch){.boot = event->boot, .from = event->end - event->boot};
    known->queues = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    known->pending = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    known->early = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_ptr_array_add(player->in_order, known);
}

static void play_range(struct player *player, struct known_process *known, const struct event *event)
{
    struct range range;
    known->ranges = known->ranges ?: ranges_new(&player->totals->ranges);
    if (ranges_play(known->ranges, event, &range) && player->visitor->range)
        player->visitor->range(player->context, &known->process, &range);
}

static void end_ranges(struct player *player, struct known_process *known)
{
    for (struct range range;
         ranges_end_one(known->ranges, known->stretch.boot + known->stretch.to, &range);) {
        if (player->visitor->range)
            player->visitor->range(player->context, &known->process, &range);
    }
    g_clear_pointer(&known->ranges, ranges_free);
}

static void end_process(struct player *player, struct known_process *known)
{
    if (known->ranges)
        end_ranges(player, known);
    GHashTableIter each;
    void *queue;
    g_hash_table_iter_init(&each, known->queues);
    while (player->visitor->queue_end && g_hash_table_iter_next(&each, NULL, &queue)) {
        for (GList *link = ((struct known_queue *)queue)->pending.head; link && player->visitor->untimed;
             link = link->next)
            player->visitor->untimed(player->context, &((struct pending *)link->data)->command);
        player->visitor->queue_end(player->context, queue);
    }
    if (player->visitor->process_end)
        player->visitor->process_end(player->context, &known->process);
    g_array_append_val(known->earlier_stretches, known->stretch);
    g_clear_pointer(&known->queues, g_hash_table_destroy);
    g_clear_pointer(&known->pending, g_hash_table_destroy);
    g_clear_pointer(&known->early, g_hash_table_destroy);
}

static struct queue *find_queue(struct player *player, struct known_process *known, const void *handle)
{
    struct known_queue *queue = g_hash_table_lookup(known->queues, handle);
    if (!queue && player->queue_count >= MOST_QUEUES)
        queue = g_hash_table_lookup(known->queues, handle = NULL);
    if (!queue) {
        queue = g_new0(struct known_queue, 1);
        queue->queue = (struct queue){
            .process = &known->process, .handle = handle, .number = g_hash_table_size(known->queues) + 1};
        g_hash_table_insert(known->queues, (void *)handle, queue);
        player->queue_count++;
    }
    return &queue->queue;
}

static void drop_pending(struct player *player, struct pending *pending)
{
    struct queue *queue = pending->command.queue;
    g_queue_unlink(&((struct known_queue *)queue)->pending, &pending->in_queue);
    g_queue_unlink(&player->pending, &pending->in_trace);
    g_hash_table_remove(((struct known_process *)queue->process)->pending, &pending->command.seq);
}

static void keep_pending(struct player *player, const struct command *command)
{
    GHashTable *table = ((struct known_process *)command->queue->process)->pending;
    GQueue *in_queue = &((struct known_queue *)command->queue)->pending;
    /* The numbers start again after an exec. */
    struct pending *pending = g_hash_table_lookup(table, &command->seq);
    if (pending)
        drop_pending(player, pending);
    else if (in_queue->length >= MOST_PENDING_IN_QUEUE)
        drop_pending(player, in_queue->head->data);
    else if (player->pending.length >= MOST_PENDING)
        drop_pending(player, player->pending.head->data);
    pending = g_new(struct pending, 1);
    *pending = (struct pending){*command, {.data = pending}, {.data = pending}};
    g_queue_push_tail_link(in_queue, &pending->in_queue);
    g_queue_push_tail_link(&player->pending, &pending->in_trace);
    g_hash_table_insert(table, &pending->command.seq, pending);
}

static void execute(struct player *player, const struct command *command, const struct trace_device *times,
                    int64_t boot)
{
    struct execution execution = {.start = boot + (int64_t)times->start, .end = boot + (int64_t)times->end};
    if (execution.start < command->begin - (int64_t)SECOND) {
        player->totals->ctf.impossible_events++;
        return;
    }
    execution.queued = boot + (int64_t)MIN(times->queued, times->start);
    /* Some drivers leave it at zero. */
    if (execution.queued < command->begin - (int64_t)SECOND)
        execution.queued = MIN(command->begin, execution.start);
    execution.submit = MAX(boot + (int64_t)MIN(times->submit, times->start), execution.queued);
    player->visitor->execution(player->context, command, &execution);
}

static void play_device(struct player *player, struct known_process *known, const struct event *event)
{
    struct pending *pending = g_hash_table_lookup(known->pending, &event->device.seq);
    if (pending) {
        execute(player, &pending->command, &event->device, event->boot);
        drop_pending(player, pending);
        return;
    }
    if (g_hash_table_size(known->early) >= MOST_EARLY)
        g_hash_table_remove_all(known->early);
    struct trace_device *copy = g_memdup(&event->device, sizeof *copy);
    g_hash_table_replace(known->early, &copy->seq, copy);
}

static void play_command(struct player *player, struct known_process *known, const struct event *event)
{
    bool launch = event->kind == TRACE_EVENT_LAUNCH;
    if (launch && known->ranges)
        ranges_count_launch(known->ranges, event->tid);
    if ((launch ? event->launch.status : event->transfer.status) != 0) {
        player->visitor->call(player->context, event, &known->process, NULL, NULL);
        return;
    }
    struct command command = {
        .queue = find_queue(player, known, launch ? event->launch.queue : event->transfer.queue),
        .seq = launch ? event->launch.seq : event->transfer.seq,
        .begin = event->begin,
        .tid = event->tid,
        .held = event->held,
    };
    command.queue->device = launch ? event->launch.device : event->transfer.device;
    player->visitor->call(player->context, event, &known->process, command.queue, &command);
    if (!player->visitor->execution)
        return;
    const struct trace_device *times = g_hash_table_lookup(known->early, &command.seq);
    if (times) {
        execute(player, &command, times, event->boot);
        g_hash_table_remove(known->early, &command.seq);
    } else {
        keep_pending(player, &command);
    }
}

size_t playback_open_ranges(const struct command *command, struct range **list, size_t most)
{
    struct ranges *ranges = ((struct known_process *)command->queue->process)->ranges;
    return ranges ? ranges_list_open(ranges, command->tid, list, most) : 0;
}

static void play_event(void *context, const char *host, struct event *event)
{
    struct player *player = context;
    if (!player->latest || player->latest->process.pid != event->pid)
        player->latest = find_process(player, host, event->pid);
    struct known_process *known = player->latest;
    if (was_seen(known, event)) {
        player->totals->repeated_events++;
        return;
    }
    if (!known->queues)
        begin_process(player, known, event);
    known->stretch.to = event->end - event->boot;
    player->totals->zero = MIN(player->totals->zero, event->begin);
    dependencies_play(known->dependencies, event);
    if (event->kind == TRACE_EVENT_DEVICE) {
        player->totals->untimed_commands += event->device.untimed;
        if (player->visitor->execution)
            play_device(player, known, event);
    } else if (event->kind == TRACE_EVENT_LAUNCH || event->kind == TRACE_EVENT_TRANSFER) {
        play_command(player, known, event);
    } else if (event->kind == TRACE_EVENT_RANGE) {
        play_range(player, known, event);
    } else if (event->kind != TRACE_EVENT_DEPENDS && event->kind != TRACE_EVENT_MARKER) {
        const void *queue = event->kind == TRACE_EVENT_WAIT       ? event->wait.queue
                            : event->kind == TRACE_EVENT_BLOCKING ? event->blocking.queue
                                                                  : NULL;
        player->visitor->call(player->context, event, &known->process,
                              queue ? find_queue(player, known, queue) : NULL, NULL);
    }
    player->totals->events++;
}

/* Ranks in containers can have the same host name and pid. `clshim trace` names their folders. */
static long rank_of(const char *folder)
{
    const char *name = g_strrstr(folder, "/rank-");
    return name ? strtol(name + strlen("/rank-"), NULL, 10) : -1;
}

static void play_trace(struct player *player, const GPtrArray *folders)
{
    player->rank = rank_of(folders->pdata[0]);
    char *problem = ctf_read(folders, play_event, player, &player->totals->ctf);
    if (problem)
        g_ptr_array_add(player->totals->problems, problem);
    for (guint i = 0; i < player->in_order->len; i++)
        end_process(player, player->in_order->pdata[i]);
    g_ptr_array_set_size(player->in_order, 0);
    g_hash_table_remove_all(player->by_pid);
    g_queue_init(&player->pending);
    player->queue_count = 0;
    player->latest = NULL;
}

static void explain_emptiness(const char *folder, guint traces, const struct ctf_tally *tally)
{
    if (tally->impossible_events)
        cli_fail("the trace in %s is damaged: every event in it has impossible times", folder);
    else if (tally->discarded_events || tally->discarded_packets)
        cli_fail("no clshim events in %s: LTTng discarded all of them; give it larger buffers", folder);
    else
        cli_fail("no clshim events in %s: %s.\n"
                 "If this is the right folder, no OpenCL calls were seen. That may be because\n"
                 "  - the application built and launched nothing, or found no device and used the CPU\n"
                 "  - it ran without the shim: it is static or set-uid, or a script cleared LD_PRELOAD\n"
                 "  - CLSHIM_DISABLE is on, CLSHIM_TRACE is off, or the LTTng libraries are missing\n"
                 "  - the session had not enabled 'clshim:*', or was not running at the time\n"
                 "  - the session is still running, and has written nothing yet\n"
                 "`clshim doctor` checks the set-up, and CLSHIM_LOG=stderr shows what the shim does.",
                 folder,
                 traces == 0                       ? "it holds no trace"
                 : tally->foreign_traces == traces ? "its trace is of something else"
                                                   : "its trace is empty");
}

bool playback(const char *folder, const struct playback_visitor *visitor, void *context,
              struct playback_totals *totals)
{
    struct traces traces;
    if (!traces_find(&traces, folder))
        return false;
    *totals = (struct playback_totals){.zero = INT64_MAX,
                                       .problems = g_ptr_array_ref(traces.problems),
                                       .recording = json_incref(traces.recording)};
    struct player player = {
        .visitor = visitor,
        .context = context,
        .totals = totals,
        .exits = traces.logbook.exits,
        .processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_process),
        .by_pid = g_hash_table_new(NULL, NULL),
        .in_order = g_ptr_array_new(),
    };
    for (guint i = 0; i < traces.all->len; i++)
        play_trace(&player, traces.all->pdata[i]);
    g_autoptr(GList) processes = g_hash_table_get_values(player.processes);
    /* A service has numbered the commands of its earlier recordings too. */
    for (const GList *link = processes; link && !traces.logbook.of_service; link = link->next)
        totals->absent_commands +=
            dependencies_count_absent(((struct known_process *)link->data)->dependencies);
    bool explained = totals->events == 0 && logbook_say_missing(traces.recording);
    if (totals->events == 0 && playback_conclude(totals) && !explained)
        explain_emptiness(folder, traces.all->len, &totals->ctf);
    g_ptr_array_unref(player.in_order);
    g_hash_table_destroy(player.by_pid);
    g_hash_table_destroy(player.processes);
    traces_free(&traces);
    return totals->events > 0;
}

void playback_discard(struct playback_totals *totals)
{
    g_clear_pointer(&totals->problems, g_ptr_array_unref);
    g_clear_pointer(&totals->recording, json_decref);
}

bool playback_conclude(struct playback_totals *totals)
{
    bool whole = totals->problems->len == 0;
    for (guint i = 0; i < totals->problems->len; i++)
        cli_fail("%s", (const char *)totals->problems->pdata[i]);
    playback_discard(totals);
    return whole;
}
