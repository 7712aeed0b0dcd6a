#include "tools/analysis/model/tracking.h"

#include "tools/analysis/model/document.h"

void tracking_stretch(struct span_of_time *span, int64_t begin, int64_t end)
{
    span->begin = span->end ? MIN(span->begin, begin) : begin;
    span->end = MAX(span->end, end);
}

struct process_state *tracking_process(struct profile *profile, struct process *process)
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

struct queue_state *tracking_queue(struct profile *profile, struct queue *queue)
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

void tracking_count_as_waiting(struct profile *profile, const struct command *command, double ns)
{
    struct process_state *process = command->queue->process->state;
    int64_t end = command->begin + (int64_t)command->blocked_ns;
    ((struct series *)command->subject)->operation->waiting_ns += ns;
    process->row.spending.transfer_ns -= ns;
    process->row.spending.wait_ns += ns;
    activity_add(&profile->activity, ACTIVITY_TRANSFER, command->begin, end, -ns);
    activity_add(&profile->activity, ACTIVITY_WAIT, command->begin, end, ns);
}

int64_t tracking_last_moment(const struct profile *profile, const struct process *process)
{
    const struct process_state *state = process->state;
    int64_t ended = json_integer_value(document_get(profile->totals.recording, "ended.at_ns"));
    /* A process whose main thread has ended looks as if it had exited, and may make calls yet. */
    int64_t exited = process->exited > state->last_event ? process->exited : INT64_MAX;
    return MIN(MIN(exited, profile->totals.ctf.recorded_until), ended > 0 ? ended : INT64_MAX);
}

void tracking_end_queue(void *context, struct queue *queue)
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

void tracking_end_process(void *context, struct process *process)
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
    int64_t until = MIN(tracking_last_moment(profile, process), profile->window.to);
    int64_t hung_ns =
        unfinished_end_process(profile->unfinished, &state->unfinished, &profile->totals, process->pid,
                               (struct window){MAX(state->last_event, state->active.end), until});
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
