#include "tools/analysis/model/host_calls.h"

#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/scopes.h"
#include "tools/analysis/model/tracking.h"

#include <math.h>

/* Enters a command into its queue, its series and its ranges. */
static struct queue_state *enqueue(struct profile *profile, struct command *command,
                                   struct operation *operation, bool first)
{
    struct process_state *process = command->queue->process->state;
    struct queue_state *state = process->latest_queue = tracking_queue(profile, command->queue);
    tracking_stretch(&state->device->active, command->begin, command->begin);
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
        tracking_count_as_waiting(profile, command, command->waiting_ns);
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
        tracking_stretch(&queue->device->active, event->end, event->end);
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

void host_calls_add(void *context, const struct event *event, struct process *process, struct queue *queue,
                    struct command *command)
{
    struct profile *profile = context;
    struct process_state *state = tracking_process(profile, process);
    struct spending *spending = &state->row.spending;
    struct origin *origin = origins_play(profile->origins, &state->origins, event);
    state->last_event = event->end;
    if (take_remark(profile, state, event, queue, origin) || !is_in_window(profile, event->begin, event->end))
        return;
    /* A build or a wait from before the window may be far longer than the window is. */
    struct event part;
    if (event->begin < profile->window.from) {
        part = *event;
        part.begin = profile->window.from;
        *event_length(&part) = (uint64_t)(part.end - part.begin);
        event = &part;
    }
    double ns = (double)(event->end - event->begin);
    enum activity_kind activity = ACTIVITY_BUILD;
    struct span_of_time span = {event->begin, event->end};
    struct call call = {event->begin, event->end, origin, CAUSE_BUILDING, false};
    const struct queue_state *known = queue ? queue->state : NULL;
    bool gated = event->held == HELD_BY_USER_EVENT || (known && known->backlog.held == HELD_BY_USER_EVENT);
    bool is_upload = event->kind == TRACE_EVENT_MEMORY && event->memory.copied && !event->memory.released;
    bool is_work = is_upload || (event->kind != TRACE_EVENT_MEMORY && event->kind != TRACE_EVENT_ERROR &&
                                 event->kind != TRACE_EVENT_STACK);
    tracking_stretch(is_work ? &state->active : &state->other_calls, event->begin, event->end);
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
        call.is_transfer = is_upload;
        if (is_upload)
            count_upload(profile, &event->memory, origin);
        *(is_upload ? &spending->transfer_ns : &spending->memory_ns) += ns;
        activity = is_upload ? ACTIVITY_TRANSFER : ACTIVITY_MEMORY;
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

void host_calls_add_range(void *context, struct process *process, const struct range *range)
{
    struct profile *profile = context;
    if (!is_in_window(profile, range->begin, range->end))
        return;
    struct operation *row = range->state ?: operations_find_in(&profile->ranges, range->name, range->domain);
    row->count++;
    row->launches += range->launches;
    histogram_add(&row->host, (uint64_t)(range->end - range->begin));
}
