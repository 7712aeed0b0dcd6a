#include "tools/analysis/model/profile.h"

#include "base/clock.h"
#include "tools/analysis/model/backlog.h"
#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/scopes.h"

#include <math.h>

#define MOST_BETWEEN_SAMPLES ((2 << TRACE_SAMPLE_RUN_BITS) - 2)
/* A first launch that is held up for longer is being compiled or loaded. */
#define SHORTEST_COMPILE ((int64_t)MILLISECOND)

struct span_of_time {
    int64_t begin;
    int64_t end;
};

struct device_state {
    struct span_of_time active;
    struct usage usage;
    bool timed;
};

/* One kernel or kind of transfer on one queue. */
struct series {
    struct operation *operation;
    uint32_t count;
    uint32_t since_first;
    uint32_t last_timed;
    int64_t last_end;
};

struct queue_state {
    struct profile_queue *row;
    struct device_state *device;
    struct backlog backlog;
    /* By operation. */
    GHashTable *series;
    uint32_t count;
    uint32_t last_timed;
    int64_t last_end;
    int64_t longest_run;
    /* Commands up to these places were waited for: all of them, or perhaps only some. */
    uint32_t last_finished;
    uint32_t last_waited;
    /* At the end: the first command that is not known to have ended. */
    struct unfinished unfinished;
};

struct process_state {
    struct profile_process row;
    /* A rough device time of the commands that sampling left out. */
    double unsampled_ns;
    struct memory_history memory_history;
    /* The rest belongs to the current trace. */
    struct span_of_time active;
    /* Allocations and failures may come long before or after the work, and count only if there is none. */
    struct span_of_time other_calls;
    GHashTable *devices;
    struct build_history build_history;
    struct transfer_history transfer_history;
    struct process_origins origins;
    /* Whether it has launched, on any queue, since it last waited. */
    bool kernels_may_run;
    struct queue_state *latest_queue;
    struct idle_history *idle;
    int64_t last_event;
    int64_t last_run_end;
    bool has_times;
    struct unfinished_history unfinished;
    struct span_of_time creating;
    int32_t creating_tid;
};

static void stretch(struct span_of_time *span, int64_t begin, int64_t end)
{
    span->begin = span->end ? MIN(span->begin, begin) : begin;
    span->end = MAX(span->end, end);
}

static struct process_state *process_state(struct profile *profile, struct process *process)
{
    struct process_state *state = process->state;
    if (!state) {
        state = process->state = g_new0(struct process_state, 1);
        state->row = (struct profile_process){.host = process->host, .pid = process->pid};
        g_ptr_array_add(profile->processes, state);
    }
    if (!state->devices) {
        state->devices = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        state->idle = idle_begin_process(&profile->idle, &state->build_history, &state->active.begin);
    }
    return state;
}

static struct queue_state *queue_state(struct profile *profile, struct queue *queue)
{
    struct process_state *process = queue->process->state;
    struct queue_state *state = queue->state;
    if (!state) {
        state = queue->state = g_new0(struct queue_state, 1);
        state->series = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        state->row = g_memdup((&(struct profile_queue){.process = &process->row, .number = queue->number}),
                              sizeof *state->row);
        g_ptr_array_add(profile->queues, state->row);
    }
    if (!(state->device = g_hash_table_lookup(process->devices, queue->device)))
        g_hash_table_insert(process->devices, (void *)queue->device,
                            state->device = g_new0(struct device_state, 1));
    return state;
}

/* Enters a command into its queue, its series and its ranges. */
static struct queue_state *enqueue(struct profile *profile, struct command *command,
                                   struct operation *operation, bool first)
{
    struct process_state *process = command->queue->process->state;
    struct queue_state *state = process->latest_queue = queue_state(profile, command->queue);
    stretch(&state->device->active, command->begin, command->begin);
    state->row->commands++;
    state->backlog.held = MAX(state->backlog.held, command->held);
    command->scope = scopes_enter(profile->scopes, &profile->ranges, command, command->variant);
    command->after_allocation = process->memory_history.has_fresh;
    process->memory_history.has_fresh = false;

    struct series *series = g_hash_table_lookup(state->series, operation);
    if (!series) {
        series = g_memdup(&(struct series){.operation = operation}, sizeof *series);
        g_hash_table_insert(state->series, operation, series);
    }
    series->since_first = first ? 0 : series->since_first;
    command->first = first;
    command->warming = series->since_first++ < TRACE_SAMPLE_FIRST;
    command->subject = series;
    command->place_in_backlog = (uint16_t)MIN(state->backlog.commands, UINT16_MAX);
    state->backlog.commands++;
    command->place_in_queue = ++state->count;
    command->place_in_subject = ++series->count;
    return state;
}

static void add_enqueue(struct operation *row, const struct trace_launch *launch, double items)
{
    if (launch->first) {
        sum_add(&row->first.host, (double)launch->host_ns);
        row->first.work_items += items;
    } else {
        histogram_add(&row->host, launch->host_ns);
        row->work_items += items;
    }
}

static void count_launch(struct profile *profile, const struct trace_launch *launch,
                         struct spending *spending, struct command *command, struct origin *origin)
{
    struct operation *kernel = operations_find(&profile->kernels, launch->kernel);
    spending->launches++;
    spending->launch_ns += (double)launch->host_ns;
    spending->arguments_ns += (double)launch->args.ns;
    spending->shim_ns += (double)launch->shim_ns;
    kernel->count++;
    kernel->failed += !command;
    kernel->shim_ns += (double)launch->shim_ns;
    kernel->arguments_set += launch->args.set;
    kernel->arguments_unchanged += MIN(launch->args.unchanged, launch->args.set);
    kernel->arguments_bytes += (double)launch->args.bytes;
    kernel->arguments_ns += (double)launch->args.ns;
    if (!command) {
        tally_add(&kernel->calls, origin, (double)launch->host_ns, 0);
        return;
    }
    struct operation *variant = command->variant = variants_find(&profile->variants, kernel, launch);
    command->new_variant = !variant->count++;
    tally_add(&variant->calls, origin, (double)launch->host_ns, 0);
    double items = 1;
    for (uint32_t i = 0; i < MIN(launch->work_dim, 3); i++)
        items *= (double)launch->global[i];
    add_enqueue(kernel, launch, items);
    add_enqueue(variant, launch, items);
    if (launch->first)
        tally_add(&kernel->first.calls, origin, (double)launch->host_ns, 0);
    backlog_add_launch(&enqueue(profile, command, kernel, launch->first)->backlog, kernel, launch->host_ns,
                       launch->first);
}

/* Moves time in a blocking transfer's call from transferring to waiting, or back if it is negative. */
static void count_as_waiting(struct profile *profile, const struct command *command, double ns)
{
    struct process_state *process = command->queue->process->state;
    int64_t end = command->begin + (int64_t)command->blocked_ns;
    ((struct series *)command->subject)->operation->waiting_ns += ns;
    process->row.spending.transfer_ns -= ns;
    process->row.spending.wait_ns += ns;
    activity_add(&profile->activity, ACTIVITY_TRANSFER, command->begin, end, -ns);
    activity_add(&profile->activity, ACTIVITY_WAIT, command->begin, end, ns);
}

static void count_transfer(struct profile *profile, const struct trace_transfer *transfer,
                           struct command *command, struct origin *origin)
{
    struct operation *kind = operations_find(&profile->transfers, transfer->kind);
    kind->count++;
    kind->failed += !command;
    tally_add(&kind->calls, origin, (double)transfer->host_ns, (double)transfer->bytes);
    if (!command)
        return;
    kind->bytes += (double)transfer->bytes;
    kind->blocking += transfer->blocking;
    histogram_add(&kind->host, transfer->host_ns);
    command->variant = kind;
    struct queue_state *queue = enqueue(profile, command, kind, false);
    struct backlog *backlog = &queue->backlog;
    backlog->has_large_transfer |= transfer->bytes > PROFILE_SMALL_TRANSFER;
    struct process_state *process = command->queue->process->state;
    bool behind_launches = backlog->launches || process->kernels_may_run || backlog->held != HELD_BY_NOTHING;
    bool waited_for_work = transfer->blocking && (behind_launches || backlog->has_large_transfer);
    if (transfer->bytes > 0 && transfer->bytes <= PROFILE_SMALL_TRANSFER && !waited_for_work) {
        sum_add(&kind->small, (double)transfer->host_ns);
        kind->small_bytes += (double)transfer->bytes;
        tally_add(&kind->small_calls, origin, (double)transfer->host_ns, (double)transfer->bytes);
    }
    double own_ns = transfers_own_ns(&process->transfer_history, transfer, behind_launches);
    transfers_follow(&profile->round_trips, &process->transfer_history, transfer, origin, own_ns,
                     process->row.spending.launches);
    command->bytes = transfer->bytes;
    if (!transfer->blocking)
        return;
    if (behind_launches) {
        command->blocked_ns = transfer->host_ns;
        command->waiting_ns = floor((double)transfer->host_ns - own_ns);
        count_as_waiting(profile, command, command->waiting_ns);
    }
    process->kernels_may_run = false;
    queue->last_finished = queue->last_waited = queue->count;
    backlog_end(backlog, transfer->host_ns);
}

static void count_wait(struct profile *profile, const struct event *event, struct queue_state *queue,
                       struct origin *origin)
{
    struct operation *kind = operations_find(&profile->waits, event->wait.kind);
    kind->count++;
    tally_add(&kind->calls, origin, (double)event->wait.host_ns, 0);
    histogram_add(&kind->host, event->wait.host_ns);
    if (!queue || event->flush)
        return;
    queue->last_waited = queue->count;
    if (strcmp(event->wait.kind, "finish") == 0)
        queue->last_finished = queue->count;
    queue->backlog.held = MAX(queue->backlog.held, event->held);
    if (queue->backlog.launches)
        stretch(&queue->device->active, event->end, event->end);
    backlog_end(&queue->backlog, event->wait.host_ns);
}

static void count_creation(struct profile *profile, const struct trace_kernel_create *creation,
                           struct origin *origin)
{
    struct operation *kernel = operations_find(&profile->kernels, creation->kernel);
    sum_add(creation->recycled ? &kernel->recycled : &kernel->created, (double)creation->host_ns);
    programs_add_kernel(profile->programs, creation->program, kernel->name);
    if (!creation->recycled)
        histogram_add(&profile->creations, creation->host_ns);
    tally_add(&kernel->creations, origin, (double)creation->host_ns, 0);
}

/* clCreateKernelsInProgram gives each kernel a share of its time, and all of them its return as their stamp.
 * So a creation that overlaps its thread's last is put before that one. */
static struct span_of_time place_creation(struct process_state *state, const struct event *event)
{
    struct span_of_time span = {event->begin, event->end};
    if (event->tid == state->creating_tid && event->begin < state->creating.end)
        span =
            (struct span_of_time){state->creating.begin - (event->end - event->begin), state->creating.begin};
    state->creating = (struct span_of_time){span.begin, event->end};
    state->creating_tid = event->tid;
    return span;
}

static void count_error(struct profile *profile, const struct trace_error *error, struct origin *origin)
{
    char status[16];
    snprintf(status, sizeof status, "%d", error->status);
    struct operation *failure = operations_find_in(&profile->errors, error->call, status);
    failure->status = error->status;
    failure->count++;
    tally_add(&failure->calls, origin, 0, 0);
}

/* A buffer that is made from the host's memory is filled within the call. */
static void count_upload(struct profile *profile, const struct trace_memory *memory, struct origin *origin)
{
    struct operation *kind = operations_find(&profile->transfers, "upload");
    kind->count++;
    kind->blocking++;
    kind->bytes += (double)memory->bytes;
    histogram_add(&kind->host, memory->host_ns);
    tally_add(&kind->calls, origin, (double)memory->host_ns, (double)memory->bytes);
    profile->uploads++;
}

/* Takes in the events that stand for no call of their own, and returns whether it is one of them. */
static bool take_remark(struct profile *profile, struct process_state *state, const struct event *event,
                        struct queue *queue, struct origin *origin)
{
    unfinished_follow_waits(&state->unfinished, event, queue, origin);
    if (event->kind == TRACE_EVENT_KERNEL) {
        variants_set_limits(&profile->variants, &event->kernel);
        programs_add_kernel(profile->programs, event->kernel.program,
                            operations_find(&profile->kernels, event->kernel.kernel)->name);
    }
    if (event->kind == TRACE_EVENT_USER_EVENT && event->user_event.status <= 0)
        idle_add_user_event(state->idle, event->end, origin);
    return event->kind == TRACE_EVENT_BLOCKING || event->kind == TRACE_EVENT_KERNEL ||
           event->kind == TRACE_EVENT_USER_EVENT || event->kind == TRACE_EVENT_THREAD;
}

static bool is_in_window(const struct profile *profile, int64_t begin, int64_t end)
{
    return end >= profile->window.from && begin <= profile->window.to;
}

/* The part of a blocking transfer that waited for other work is no transfer. */
static void add_call(struct process_state *state, const struct event *event, const struct command *command,
                     struct call call)
{
    if (command && command->blocked_ns) {
        struct call waiting = call;
        waiting.is_transfer = false;
        call.begin = waiting.end = MIN(call.begin + (int64_t)command->waiting_ns, call.end);
        idle_add_call(state->idle, event->tid, waiting);
        call.cause = CAUSE_WAITING;
        call.is_transfer = command->bytes > PROFILE_SMALL_TRANSFER;
    }
    idle_add_call(state->idle, event->tid, call);
}

static void on_call(void *context, const struct event *event, struct process *process, struct queue *queue,
                    struct command *command)
{
    struct profile *profile = context;
    struct process_state *state = process_state(profile, process);
    struct spending *spending = &state->row.spending;
    struct origin *origin = origins_play(profile->origins, &state->origins, event);
    state->last_event = event->end;
    if (take_remark(profile, state, event, queue, origin) || !is_in_window(profile, event->begin, event->end))
        return;
    double ns = (double)(event->end - event->begin);
    enum activity_kind activity = ACTIVITY_BUILD;
    struct span_of_time span = {event->begin, event->end};
    struct call call = {event->begin, event->end, origin, CAUSE_BUILDING, false};
    const struct queue_state *known = queue ? queue->state : NULL;
    bool gated = event->held == HELD_BY_USER_EVENT || (known && known->backlog.held == HELD_BY_USER_EVENT);
    bool is_work = event->kind != TRACE_EVENT_MEMORY && event->kind != TRACE_EVENT_ERROR &&
                   event->kind != TRACE_EVENT_STACK;
    stretch(is_work ? &state->active : &state->other_calls, MAX(event->begin, profile->window.from),
            event->end);
    if (command)
        command->origin = origin;
    switch (event->kind) {
    case TRACE_EVENT_LAUNCH:
        count_launch(profile, &event->launch, spending, command, origin);
        state->kernels_may_run = true;
        activity = ACTIVITY_LAUNCH;
        call.cause = event->launch.first && (int64_t)ns > SHORTEST_COMPILE ? CAUSE_BUILDING : CAUSE_LAUNCHING;
        call.begin -= (int64_t)MIN(event->launch.args.ns, SECOND);
        break;
    case TRACE_EVENT_TRANSFER:
        count_transfer(profile, &event->transfer, command, origin);
        spending->transfer_ns += ns;
        activity = ACTIVITY_TRANSFER;
        call.cause = !event->transfer.blocking ? CAUSE_LAUNCHING : gated ? CAUSE_USER_EVENT : CAUSE_WAITING;
        call.is_transfer = true;
        /* The buffer pool clears a buffer within the application's call that allocates it. */
        if (strcmp(event->transfer.kind, "clear") == 0)
            return;
        break;
    case TRACE_EVENT_WAIT:
        count_wait(profile, event, queue ? queue->state : state->latest_queue, origin);
        if (!event->flush)
            state->kernels_may_run = false;
        spending->wait_ns += ns;
        activity = ACTIVITY_WAIT;
        call.cause = event->flush ? CAUSE_LAUNCHING : gated ? CAUSE_USER_EVENT : CAUSE_WAITING;
        break;
    case TRACE_EVENT_BUILD:
        builds_add(&profile->builds, &state->build_history, event, origin);
        programs_add_build(profile->programs, &event->build);
        spending->build_ns += ns;
        break;
    case TRACE_EVENT_KERNEL_CREATE:
        count_creation(profile, &event->kernel_create, origin);
        spending->create_ns += ns;
        span = place_creation(state, event);
        call.begin = span.begin;
        break;
    case TRACE_EVENT_MEMORY:
        memory_add(&profile->memory, &state->memory_history, &event->memory, origin, spending->launches);
        call.cause = CAUSE_ALLOCATING;
        call.is_transfer = event->memory.copied && !event->memory.released;
        if (call.is_transfer)
            count_upload(profile, &event->memory, origin);
        *(call.is_transfer ? &spending->transfer_ns : &spending->memory_ns) += ns;
        activity = call.is_transfer ? ACTIVITY_TRANSFER : ACTIVITY_MEMORY;
        break;
    case TRACE_EVENT_ERROR:
        count_error(profile, &event->error, origin);
        return;
    case TRACE_EVENT_STACK:
        spending->shim_ns += (double)event->stack.shim_ns;
        return;
    default:
        return;
    }
    activity_add(&profile->activity, activity, span.begin, span.end, ns);
    add_call(state, event, command, call);
}

static void on_range(void *context, struct process *process, const struct range *range)
{
    struct profile *profile = context;
    if (!is_in_window(profile, range->begin, range->end))
        return;
    struct operation *row = range->state ?: operations_find_in(&profile->ranges, range->name, range->domain);
    row->count++;
    row->launches += range->launches;
    histogram_add(&row->host, (uint64_t)(range->end - range->begin));
}

/* How many commands lie between two places; none if they were reported out of order. */
static int32_t between(uint32_t earlier, uint32_t later)
{
    return MAX((int32_t)(later - earlier - 1), 0);
}

/* The time for which a command was ready and its queue free, and yet it did not start. Each unfinished
 * command before it that was not timed is taken to be as long as the longest that was. Time in which the host
 * was building anyway is not lost. */
static double stall_ns(const struct queue_state *queue, const struct command *command,
                       const struct execution *execution)
{
    if (command->held == HELD_BY_USER_EVENT)
        return 0;
    int32_t untimed = MIN(between(queue->last_timed, command->place_in_queue), command->place_in_backlog);
    double backlog = (double)untimed * (double)queue->longest_run;
    const struct process_state *process = command->queue->process->state;
    int64_t ready = MAX(execution->submit, queue->last_end);
    if (command->held == HELD_BY_OTHER_QUEUE)
        ready = MAX(ready, MIN(process->last_run_end, execution->start));
    double building = builds_time_between(&process->build_history, ready, execution->start);
    return fmax(0, (double)(execution->start - ready) - backlog - building);
}

/* For the chart and the table of processes, a sample also stands for the commands since the one before. */
static void stand_in_for_unsampled(struct profile *profile, const struct command *command,
                                   const struct execution *execution)
{
    struct series *series = command->subject;
    struct process_state *process = command->queue->process->state;
    int32_t skipped = MIN(between(series->last_timed, command->place_in_subject), MOST_BETWEEN_SAMPLES);
    if (skipped && series->last_end && series->last_end < execution->start) {
        double ns = fmin((double)skipped * (double)(execution->end - execution->start),
                         (double)(execution->start - series->last_end));
        activity_add(&profile->activity, ACTIVITY_DEVICE, series->last_end, execution->start, ns);
        process->unsampled_ns += ns;
        ((struct queue_state *)command->queue->state)->row->unsampled_ns += ns;
    }
    series->last_timed = command->place_in_subject;
    series->last_end = execution->end;
}

static void add_execution(struct operation *row, const struct command *command, int64_t run)
{
    if (command->first)
        sum_add(&row->first.device, (double)run);
    else
        histogram_add(&row->device, (uint64_t)run);
    if (command->warming)
        return;
    sum_add(&row->sampled_device, (double)run);
    row->sampled_squares += (double)run * (double)run;
}

/* A command from before the window counts only for how busy the device is within it. */
static void add_run(struct profile *profile, const struct command *command, const struct execution *execution)
{
    struct process_state *process = command->queue->process->state;
    struct queue_state *queue = queue_state(profile, command->queue);
    const struct operation *variant = command->variant;
    int64_t start = MAX(execution->start, profile->window.from),
            called = MAX(command->begin, profile->window.from);
    bool is_transfer = variant && !variant->shape.kernel;
    bool compiles =
        (command->first || command->new_variant) && start - MAX(called, queue->last_end) > SHORTEST_COMPILE;
    struct call delay = {called, start, command->origin,
                         command->held == HELD_BY_USER_EVENT    ? CAUSE_USER_EVENT
                         : compiles                             ? CAUSE_BUILDING
                         : command->held == HELD_BY_OTHER_QUEUE ? CAUSE_OTHER_QUEUE
                                                                : CAUSE_LAUNCHING,
                         is_transfer && (!command->blocked_ns || command->bytes > PROFILE_SMALL_TRANSFER)};
    stretch(&process->active, called, execution->end);
    stretch(&queue->device->active, start, execution->end);
    queue->device->timed = process->has_times = true;
    queue->last_end = MAX(queue->last_end, execution->end);
    process->last_run_end = MAX(process->last_run_end, execution->end);
    idle_add_run(process->idle, (struct run){delay, execution->end, command->tid, is_transfer,
                                             &queue->row->usage, &queue->device->usage});
}

static void on_execution(void *context, const struct command *command, const struct execution *execution)
{
    struct profile *profile = context;
    if (!command->subject) {
        if (command->begin < profile->window.from && execution->end > profile->window.from)
            add_run(profile, command, execution);
        return;
    }
    struct operation *operation = ((struct series *)command->subject)->operation, *variant = command->variant;
    struct queue_state *queue = command->queue->state;
    int64_t run = execution->end - execution->start, delay = execution->start - execution->queued;
    add_execution(operation, command, run);
    if (variant != operation)
        add_execution(variant, command, run);
    if (variant != operation && !command->first)
        variants_add_run(variant, (struct slow_run){(double)run, execution->start, command->origin});
    tally_add_run(&variant->calls, command->origin, (double)run);
    scopes_add_run(command->scope, (double)run);
    profile->memory.first_use_ns += command->after_allocation ? (double)run : 0;
    if (command->first) {
        operation->first.delay_ns += (double)delay;
        operation->first.stall_ns += stall_ns(queue, command, execution);
    } else {
        histogram_add(&operation->delay, (uint64_t)delay);
        queue->longest_run = MAX(queue->longest_run, run);
    }
    operation->sampled_delay_ns += command->warming ? 0 : (double)delay;
    struct process_state *process = command->queue->process->state;
    transfers_learn_rate(&process->transfer_history, command->bytes, (double)run);
    if (command->blocked_ns) {
        int64_t waited = CLAMP(execution->start - command->begin, 0, (int64_t)command->blocked_ns);
        count_as_waiting(profile, command, (double)waited - command->waiting_ns);
    }
    stand_in_for_unsampled(profile, command, execution);
    activity_add(&profile->activity, ACTIVITY_DEVICE, execution->start, execution->end, (double)run);
    queue->last_timed = command->place_in_queue;
    add_run(profile, command, execution);
}

static void on_untimed(void *context, const struct command *command)
{
    struct process_state *process = command->queue->process->state;
    struct queue_state *queue = command->queue->state;
    if (!command->subject)
        return;
    uint32_t ended = process->has_times ? MAX(queue->last_finished, queue->last_timed) : queue->last_waited;
    if (command->place_in_queue <= ended)
        process->unfinished.skips_times = true;
    else if (queue->unfinished.command)
        queue->unfinished.behind++;
    else
        queue->unfinished =
            (struct unfinished){command->variant, .origin = command->origin, .begin = command->begin,
                                .user_event = command->held == HELD_BY_USER_EVENT};
}

static void on_queue_end(void *context, struct queue *queue)
{
    struct queue_state *state = queue->state;
    struct process_state *process = queue->process->state;
    if (!state)
        return;
    if (state->unfinished.command)
        unfinished_add_command(&process->unfinished, state->unfinished, queue);
    g_hash_table_destroy(state->series);
    g_free(state);
}

static void on_process_end(void *context, struct process *process)
{
    struct profile *profile = context;
    struct process_state *state = process->state;
    if (!state || !state->devices)
        return;
    struct spending *spending = &state->row.spending;
    state->active = state->active.end ? state->active : state->other_calls;
    g_autoptr(GList) devices = g_hash_table_get_values(state->devices);
    int64_t waited = 0;
    for (const GList *link = devices; link; link = link->next) {
        const struct device_state *device = link->data;
        waited = MAX(waited, device->timed ? device->active.end : 0);
    }
    idle_end_process(state->idle, waited, state->active.end);
    int64_t hung_ns = unfinished_end_process(
        profile->unfinished, &state->unfinished, &profile->totals, process->pid,
        (struct window){MAX(state->last_event, state->active.end), profile->window.to});
    profile->hung_ns += (double)hung_ns;
    state->active.end += state->active.end ? hung_ns : 0;
    for (const GList *link = devices; link; link = link->next) {
        const struct device_state *device = link->data;
        spending->device_busy_ns += device->usage.busy_ns;
        spending->device_span_ns += device->timed ? (double)(device->active.end - device->active.begin) : 0;
    }
    spending->duration_ns += (double)(state->active.end - state->active.begin);
    profile->begin = MIN(profile->begin, state->active.end ? state->active.begin : INT64_MAX);
    profile->end = MAX(profile->end, state->active.end);
    builds_end_process(&profile->builds, &state->build_history, g_hash_table_size(state->devices));
    memory_end_process(&profile->memory, &state->memory_history, spending->launches);
    origins_end_process(&state->origins);
    g_hash_table_destroy(state->devices);
    *state = (struct process_state){
        .row = state->row, .unsampled_ns = state->unsampled_ns, .memory_history = state->memory_history};
}

/* Sets `timing`, and returns the estimated device time of the commands that have none. */
static double estimate_untimed(struct profile *profile)
{
    const GPtrArray *lists[] = {profile->kernels.all, profile->transfers.all};
    double ns = 0;
    uint64_t commands = 0, timed = 0;
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const struct operation *operation = lists[list]->pdata[i];
            ns += operation_device_ns(operation) - operation->device.total;
            commands += operation->count - operation->failed;
            timed += operation->device.count + operation->first.device.count;
        }
    }
    commands -= profile->uploads;
    profile->has_gaps = timed > 0 && 10 * timed >= 9 * commands;
    profile->timing = timed == 0 ? TIMING_NONE : timed < commands ? TIMING_SAMPLED : TIMING_FULL;
    return ns;
}

static void add_up_processes(struct profile *profile)
{
    double untimed_ns = estimate_untimed(profile), weights = 0;
    for (guint i = 0; i < profile->processes->len; i++) {
        struct process_state *state = profile->processes->pdata[i];
        weights += state->unsampled_ns + state->row.spending.device_busy_ns;
    }
    for (guint i = 0; i < profile->processes->len; i++) {
        struct process_state *state = profile->processes->pdata[i];
        struct spending *spending = &state->row.spending;
        double share = (state->unsampled_ns + spending->device_busy_ns) / fmax(weights, 1);
        spending->device_busy_ns =
            fmin(spending->device_busy_ns + share * untimed_ns, spending->device_span_ns);
        spending_add(&profile->spending, spending);
    }
}

static int by_host_and_pid(const void *a, const void *b)
{
    const struct profile_process *left = *(void *const *)a, *right = *(void *const *)b;
    return strverscmp(left->host, right->host) ?: (left->pid > right->pid) - (left->pid < right->pid);
}

static void skip_call(void *context, const struct event *event, struct process *process, struct queue *queue,
                      struct command *command)
{
}

/* A window counts from the first event of all traces, which takes a pass of its own to find. */
static bool place_window(struct profile *profile, const char *folder, const struct window *window)
{
    profile->window = (struct window){0, INT64_MAX};
    struct playback_totals totals;
    if (!window || (!window->from && window->to == INT64_MAX))
        return true;
    if (!playback(folder, &(struct playback_visitor){.call = skip_call}, NULL, &totals))
        return false;
    playback_discard(&totals);
    profile->window =
        (struct window){totals.zero + window->from, totals.zero + MIN(window->to, INT64_MAX - totals.zero)};
    return true;
}

struct profile *profile_read(const char *folder, const struct window *window)
{
    static const struct playback_visitor visitor = {on_call,        on_execution, on_queue_end,
                                                    on_process_end, on_range,     on_untimed};
    struct profile *profile = g_new0(struct profile, 1);
    profile->begin = INT64_MAX;
    profile->processes = g_ptr_array_new_with_free_func(g_free);
    profile->queues = g_ptr_array_new_with_free_func(g_free);
    profile->kernels = operations_new();
    profile->variants = variants_new();
    profile->programs = programs_new();
    profile->scopes = scopes_new();
    profile->unfinished = g_array_new(false, false, sizeof(struct unfinished));
    profile->transfers = operations_new();
    profile->waits = operations_new();
    profile->errors = operations_new();
    profile->ranges = operations_new();
    profile->builds = builds_new();
    profile->memory = memory_new();
    profile->origins = origins_new();
    if (!place_window(profile, folder, window) || !playback(folder, &visitor, profile, &profile->totals)) {
        profile_free(profile);
        return NULL;
    }
    if (profile->window.from && !profile->end) {
        cli_fail("there are no calls between --from and --to");
        playback_conclude(&profile->totals);
        profile_free(profile);
        return NULL;
    }
    profile->begin = MIN(profile->begin, profile->end);
    for (guint i = 0; i < profile->kernels.all->len; i++)
        variants_conclude(profile->kernels.all->pdata[i]);
    for (guint i = 0; i < profile->transfers.all->len; i++) {
        struct operation *kind = profile->transfers.all->pdata[i];
        tally_estimate_untimed(&kind->calls, operation_untimed_run_ns(kind));
    }
    scopes_conclude(profile->scopes);
    add_up_processes(profile);
    g_ptr_array_sort(profile->processes, by_host_and_pid);
    operations_sort(&profile->kernels);
    operations_sort(&profile->transfers);
    operations_sort(&profile->waits);
    operations_sort(&profile->errors);
    operations_sort(&profile->ranges);
    operations_sort(&profile->builds.reasons);
    operations_sort(&profile->memory.kinds);
    return profile;
}

void profile_free(struct profile *profile)
{
    g_ptr_array_unref(profile->processes);
    g_ptr_array_unref(profile->queues);
    variants_free(&profile->variants);
    g_hash_table_destroy(profile->programs);
    g_hash_table_destroy(profile->scopes);
    g_array_unref(profile->unfinished);
    idle_free(&profile->idle);
    operations_free(&profile->kernels);
    operations_free(&profile->transfers);
    operations_free(&profile->waits);
    operations_free(&profile->errors);
    operations_free(&profile->ranges);
    histogram_free(&profile->creations);
    builds_free(&profile->builds);
    memory_free(&profile->memory);
    tally_free(&profile->round_trips.calls);
    origins_free(profile->origins);
    g_free(profile);
}
