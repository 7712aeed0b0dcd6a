#include "tools/analysis/model/builds.h"

#include <inttypes.h>

/* In one process. Repeats of further programs go unnoticed. */
#define MOST_PROGRAMS 100000
#define MOST_TIMES 4096

struct build_time {
    int64_t begin;
    int64_t end;
};

struct program {
    /* The builds after the first. */
    struct sum again;
    double saved_ns;
    char key[];
};

struct builds builds_new(void)
{
    return (struct builds){.reasons = operations_new()};
}

void builds_free(struct builds *builds)
{
    operations_free(&builds->reasons);
    tally_free(&builds->calls);
    tally_free(&builds->repeat_calls);
    g_free(builds->most_built_key);
}

static void count_reason(struct operations *reasons, const struct event *event, struct origin *origin)
{
    g_autofree char *name = g_strdup_printf("%s: %s", event->build.outcome, event->build.reason);
    struct operation *operation = operations_find(reasons, name);
    operation->outcome = event->outcome;
    operation->reason = event->reason;
    operation->count++;
    tally_add(&operation->calls, origin, (double)event->build.host_ns, 0);
    histogram_add(&operation->host, event->build.host_ns);
}

/* Returns whether it was built before. */
static bool remember(GHashTable *programs, const struct trace_build *build)
{
    /* The request is the source and options. Where there is a key, it also tells headers and devices
     * apart. */
    g_autofree char *identity = g_strdup_printf("%" PRIx64 " %s %s", build->request, build->step, build->key);
    struct program *program = g_hash_table_lookup(programs, identity);
    if (program) {
        sum_add(&program->again, (double)build->host_ns);
        program->saved_ns += (double)build->saved_ns;
        return true;
    }
    if (g_hash_table_size(programs) < MOST_PROGRAMS) {
        size_t size = strlen(build->key) + 1;
        program = g_malloc0(sizeof *program + size);
        memcpy(program->key, build->key, size);
        g_hash_table_insert(programs, g_steal_pointer(&identity), program);
    }
    return false;
}

void builds_add(struct builds *builds, struct build_history *history, const struct event *event,
                struct origin *origin)
{
    const struct trace_build *build = &event->build;
    if (!history->programs) {
        history->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        history->times = g_array_new(false, false, sizeof(struct build_time));
    }
    if (history->times->len >= MOST_TIMES)
        g_array_remove_range(history->times, 0, MOST_TIMES / 2);
    g_array_append_vals(history->times, &(struct build_time){event->begin, event->end}, 1);
    builds->outcomes[event->outcome]++;
    if (*build->reason)
        count_reason(&builds->reasons, event, origin);
    tally_add(&builds->calls, origin, (double)build->host_ns, 0);
    builds->failed_ns += event->outcome == OUTCOME_ERROR ? (double)build->host_ns : 0;
    builds->not_missed_ns += event->outcome != OUTCOME_MISS ? (double)build->host_ns : 0;
    builds->saved_ns += (double)build->saved_ns;
    if (event->outcome != OUTCOME_ERROR && (build->request || *build->key) &&
        remember(history->programs, build))
        tally_add(&builds->repeat_calls, origin, (double)build->host_ns, 0);
}

double builds_time_between(const struct build_history *history, int64_t begin, int64_t end)
{
    double ns = 0;
    /* They are in the order of their ends. Going back, `end` moves so that threads' builds count once. */
    for (guint i = history->times ? history->times->len : 0; i-- > 0;) {
        const struct build_time *build = &g_array_index(history->times, struct build_time, i);
        if (build->end <= begin)
            break;
        ns += (double)MAX(MIN(end, build->end) - MAX(begin, build->begin), 0);
        end = MIN(end, build->begin);
    }
    return ns;
}

void builds_end_process(struct builds *builds, struct build_history *history, unsigned devices)
{
    if (!history->programs)
        return;
    uint64_t allowed = MAX(devices, 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, history->programs);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct program *program = value;
        uint64_t times = program->again.count + 1;
        if (times <= allowed)
            continue;
        double part = (double)(times - allowed) / (double)program->again.count;
        builds->repeats.count += times - allowed;
        builds->repeats.ns += part * program->again.ns;
        builds->repeats_saved_ns += part * program->saved_ns;
        builds->repeated_programs++;
        if (times > builds->most_builds) {
            builds->most_builds = times;
            g_free(builds->most_built_key);
            builds->most_built_key = g_strdup(program->key);
        }
    }
    g_clear_pointer(&history->programs, g_hash_table_destroy);
    g_clear_pointer(&history->times, g_array_unref);
}
