#include "tools/analysis/model/profile.h"

#include "tools/analysis/model/batch.h"
#include "tools/analysis/model/coverage.h"

#include <math.h>

#define MOST_BETWEEN_SAMPLES ((2 << TRACE_SAMPLE_RUN_BITS) - 2)

struct span_of_time {
    int64_t begin;
    int64_t end;
};

struct device_state {
    struct span_of_time active;
    struct coverage busy;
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
    struct device_state *device;
    struct batch batch;
    /* By operation. */
    GHashTable *series;
    uint32_t count;
    uint32_t last_timed;
    int64_t last_end;
    int64_t longest_run;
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
    if (!state->devices)
        state->devices = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return state;
}

/* Enters a command into its queue and its series. */
static struct queue_state *enqueue(struct command *command, struct operation *operation, bool first)
{
    struct queue *queue = command->queue;
    struct process_state *process = queue->process->state;
    queue->state = queue->state ?: g_new0(struct queue_state, 1);
    struct queue_state *state = process->latest_queue = queue->state;
    state->series = state->series ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!(state->device = g_hash_table_lookup(process->devices, queue->device)))
        g_hash_table_insert(process->devices, (void *)queue->device,
                            state->device = g_new0(struct device_state, 1));
    stretch(&state->device->active, command->begin, command->begin);

    struct series *series = g_hash_table_lookup(state->series, operation);
    if (!series) {
        series = g_memdup(&(struct series){.operation = operation}, sizeof *series);
        g_hash_table_insert(state->series, operation, series);
    }
    series->since_first = first ? 0 : series->since_first;
    command->first = first;
    command->warming = series->since_first++ < TRACE_SAMPLE_FIRST;
    command->subject = series;
    command->place_in_batch = (uint16_t)MIN(state->batch.commands, UINT16_MAX);
    state->batch.commands++;
    command->place_in_queue = ++state->count;
    command->place_in_subject = ++series->count;
    return state;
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
    tally_add(&kernel->calls, origin, (double)launch->host_ns, 0);
    kernel->failed += !command;
    kernel->shim_ns += (double)launch->shim_ns;
    kernel->arguments_set += launch->args.set;
    kernel->arguments_unchanged += MIN(launch->args.unchanged, launch->args.set);
    kernel->arguments_bytes += (double)launch->args.bytes;
    kernel->arguments_ns += (double)launch->args.ns;
    if (!command)
        return;
    double items = 1;
    for (uint32_t i = 0; i < MIN(launch->work_dim, 3); i++)
        items *= (double)launch->global[i];
    if (launch->first) {
        sum_add(&kernel->first.host, (double)launch->host_ns);
        kernel->first.work_items += items;
        tally_add(&kernel->first.calls, origin, (double)launch->host_ns, 0);
    } else {
        histogram_add(&kernel->host, launch->host_ns);
        kernel->work_items += items;
    }
    batch_add_launch(&enqueue(command, kernel, launch->first)->batch, kernel, launch->host_ns, launch->first);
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
    struct batch *batch = &enqueue(command, kind, false)->batch;
    batch->has_large_transfer |= transfer->bytes > PROFILE_SMALL_TRANSFER;
    struct process_state *process = command->queue->process->state;
    bool behind_launches = batch->launches || process->kernels_may_run;
    bool waited_for_work = transfer->blocking && (behind_launches || batch->has_large_transfer);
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
    batch_end(batch, transfer->host_ns);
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
    if (queue->batch.launches)
        stretch(&queue->device->active, event->end, event->end);
    batch_end(&queue->batch, event->wait.host_ns);
}

static void count_creation(struct profile *profile, const struct trace_kernel_create *creation,
                           struct origin *origin)
{
    struct operation *kernel = operations_find(&profile->kernels, creation->kernel);
    sum_add(creation->recycled ? &kernel->recycled : &kernel->created, (double)creation->host_ns);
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

static void on_call(void *context, const struct event *event, struct process *process, struct queue *queue,
                    struct command *command)
{
    struct profile *profile = context;
    struct process_state *state = process_state(profile, process);
    struct spending *spending = &state->row.spending;
    struct origin *origin = origins_play(profile->origins, &state->origins, event);
    double ns = (double)(event->end - event->begin);
    enum activity_kind activity = ACTIVITY_BUILD;
    struct span_of_time span = {event->begin, event->end};
    bool is_work = event->kind != TRACE_EVENT_MEMORY && event->kind != TRACE_EVENT_ERROR &&
                   event->kind != TRACE_EVENT_STACK;
    stretch(is_work ? &state->active : &state->other_calls, event->begin, event->end);
    switch (event->kind) {
    case TRACE_EVENT_LAUNCH:
        count_launch(profile, &event->launch, spending, command, origin);
        state->kernels_may_run = true;
        activity = ACTIVITY_LAUNCH;
        break;
    case TRACE_EVENT_TRANSFER:
        count_transfer(profile, &event->transfer, command, origin);
        spending->transfer_ns += ns;
        activity = ACTIVITY_TRANSFER;
        break;
    case TRACE_EVENT_WAIT:
        count_wait(profile, event, queue ? queue->state : state->latest_queue, origin);
        if (!event->flush)
            state->kernels_may_run = false;
        spending->wait_ns += ns;
        activity = ACTIVITY_WAIT;
        break;
    case TRACE_EVENT_BUILD:
        builds_add(&profile->builds, &state->build_history, event, origin);
        spending->build_ns += ns;
        break;
    case TRACE_EVENT_KERNEL_CREATE:
        count_creation(profile, &event->kernel_create, origin);
        spending->create_ns += ns;
        span = place_creation(state, event);
        break;
    case TRACE_EVENT_MEMORY:
        memory_add(&profile->memory, &state->memory_history, &event->memory, origin, spending->launches);
        spending->memory_ns += ns;
        activity = ACTIVITY_MEMORY;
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
}

static void on_range(void *context, struct process *process, const struct range *range)
{
    struct operation *row =
        operations_find_in(&((struct profile *)context)->ranges, range->name, range->domain);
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
    int32_t untimed = MIN(between(queue->last_timed, command->place_in_queue), command->place_in_batch);
    double backlog = (double)untimed * (double)queue->longest_run;
    const struct process_state *process = command->queue->process->state;
    int64_t ready = MAX(execution->submit, queue->last_end);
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
    }
    series->last_timed = command->place_in_subject;
    series->last_end = execution->end;
}

static void on_execution(void *context, const struct command *command, const struct execution *execution)
{
    struct profile *profile = context;
    struct operation *operation = ((struct series *)command->subject)->operation;
    struct queue_state *queue = command->queue->state;
    int64_t run = execution->end - execution->start, delay = execution->start - execution->queued;
    if (command->first) {
        sum_add(&operation->first.device, (double)run);
        operation->first.delay_ns += (double)delay;
        operation->first.stall_ns += stall_ns(queue, command, execution);
    } else {
        histogram_add(&operation->device, (uint64_t)run);
        histogram_add(&operation->delay, (uint64_t)delay);
        queue->longest_run = MAX(queue->longest_run, run);
    }
    if (!command->warming) {
        sum_add(&operation->sampled_device, (double)run);
        operation->sampled_delay_ns += (double)delay;
    }
    struct process_state *process = command->queue->process->state;
    transfers_learn_rate(&process->transfer_history, command->bytes, (double)run);
    if (command->blocked_ns) {
        int64_t waited = CLAMP(execution->start - command->begin, 0, (int64_t)command->blocked_ns);
        count_as_waiting(profile, command, (double)waited - command->waiting_ns);
    }
    stand_in_for_unsampled(profile, command, execution);
    activity_add(&profile->activity, ACTIVITY_DEVICE, execution->start, execution->end, (double)run);
    queue->last_timed = command->place_in_queue;
    queue->last_end = MAX(queue->last_end, execution->end);
    queue->device->timed = true;
    coverage_add(&queue->device->busy, execution->start, execution->end);
    stretch(&queue->device->active, execution->start, execution->end);
    stretch(&process->active, command->begin, execution->end);
}

static void on_queue_end(void *context, struct queue *queue)
{
    struct queue_state *state = queue->state;
    if (state)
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
    GHashTableIter each;
    g_hash_table_iter_init(&each, state->devices);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct device_state *device = value;
        spending->device_busy_ns += coverage_take(&device->busy);
        spending->device_span_ns += device->timed ? (double)(device->active.end - device->active.begin) : 0;
    }
    state->active = state->active.end ? state->active : state->other_calls;
    spending->duration_ns += (double)(state->active.end - state->active.begin);
    profile->begin = MIN(profile->begin, state->active.begin);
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

struct profile *profile_read(const char *folder)
{
    static const struct playback_visitor visitor = {on_call, on_execution, on_queue_end, on_process_end,
                                                    on_range};
    struct profile *profile = g_new0(struct profile, 1);
    profile->begin = INT64_MAX;
    profile->processes = g_ptr_array_new_with_free_func(g_free);
    profile->kernels = operations_new();
    profile->transfers = operations_new();
    profile->waits = operations_new();
    profile->errors = operations_new();
    profile->ranges = operations_new();
    profile->builds = builds_new();
    profile->memory = memory_new();
    profile->origins = origins_new();
    if (!playback(folder, &visitor, profile, &profile->totals)) {
        profile_free(profile);
        return NULL;
    }
    profile->begin = MIN(profile->begin, profile->end);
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
