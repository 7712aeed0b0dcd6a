#include "tools/analysis/model/profiler.h"

#include "tools/analysis/model/device_runs.h"
#include "tools/analysis/model/host_calls.h"
#include "tools/analysis/model/scopes.h"
#include "tools/analysis/model/tracking.h"

#include <math.h>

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

struct profile *profiler_read(const char *folder, const struct window *window)
{
    static const struct playback_visitor visitor = {host_calls_add,       device_runs_add,
                                                    tracking_end_queue,   tracking_end_process,
                                                    host_calls_add_range, device_runs_add_untimed};
    struct profile *profile = profile_new();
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
