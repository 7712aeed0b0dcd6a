#include "tools/analysis/model/device_runs.h"

#include "tools/analysis/model/scopes.h"
#include "tools/analysis/model/tracking.h"

#include <math.h>

#define MOST_BETWEEN_SAMPLES ((2 << TRACE_SAMPLE_RUN_BITS) - 2)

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
    struct queue_state *queue = tracking_queue(profile, command->queue);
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
    tracking_stretch(&process->active, called, execution->end);
    tracking_stretch(&queue->device->active, start, execution->end);
    queue->device->timed = process->has_times = true;
    queue->last_end = MAX(queue->last_end, execution->end);
    process->last_run_end = MAX(process->last_run_end, execution->end);
    idle_add_run(process->idle, (struct run){delay, execution->end, command->tid, is_transfer,
                                             &queue->row->usage, &queue->device->usage});
}

void device_runs_add(void *context, const struct command *command, const struct execution *execution)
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
        tracking_count_as_waiting(profile, command, (double)waited - command->waiting_ns);
    }
    stand_in_for_unsampled(profile, command, execution);
    activity_add(&profile->activity, ACTIVITY_DEVICE, execution->start, execution->end, (double)run);
    queue->last_timed = command->place_in_queue;
    add_run(profile, command, execution);
}

/* Keeps it out of the extrapolated totals. */
static void add_never_ran(const struct command *command)
{
    struct operation *operation = ((struct series *)command->subject)->operation, *variant = command->variant;
    if (command->first || !operation->device.count)
        return;
    operation->never_ran++;
    variant->never_ran += variant != operation;
    tally_add_run(&variant->calls, command->origin, 0);
    scopes_add_run(command->scope, 0);
}

void device_runs_add_untimed(void *context, const struct command *command)
{
    struct process_state *process = command->queue->process->state;
    struct queue_state *queue = command->queue->state;
    if (!command->subject)
        return;
    uint32_t ended = process->has_times ? MAX(queue->last_finished, queue->last_timed) : queue->last_waited;
    if (command->place_in_queue <= ended) {
        process->unfinished.skips_times = true;
        return;
    }
    /* Where not every command is timed, those ran for which there was time. */
    queue->tail_ns += operation_untimed_run_ns(command->variant);
    int64_t room = tracking_last_moment(context, command->queue->process) - queue->last_end;
    if (process->has_times && (!process->unfinished.skips_times || queue->tail_ns > (double)room))
        add_never_ran(command);
    if (queue->unfinished.command)
        queue->unfinished.behind++;
    else
        queue->unfinished =
            (struct unfinished){command->variant, .origin = command->origin, .begin = command->begin,
                                .user_event = command->held == HELD_BY_USER_EVENT};
}
