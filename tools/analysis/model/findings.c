#include "tools/analysis/model/findings.h"

#include "tools/analysis/model/rules.h"

#include <math.h>

#define MOST_EVIDENCE 5
#define MOST_SITES 10
/* Beside the causes, as kinds of call. */
#define IN_TRANSFERS CAUSE_COUNT
#define WALL_TIME (-1)

static const struct rule {
    const char *id;
    rule_function *find;
    uint64_t least_count;
    /* Of the steady time. The cheap faults have low shares: their counts already rule out chance. */
    double least_share;
    /* Whether its own time is start-up, and so not in the steady time. */
    bool start_up;
    /* The kind of call whose time it adds up, which threads may spend side by side. */
    int calls;
    enum tally_order order;
    const char *remedy;
} rules[] = {
    {"launch-bound", rule_launch_bound, 2 * RULES_HABIT, 0.1, false, CAUSE_LAUNCHING, TALLY_LAUNCHES,
     "Give each launch more work: cover many items with one range, move the host's loop into the kernel, or "
     "fuse kernels that follow each other. `clshim calibrate` shows how long a kernel must run on this "
     "device."},
    {"sync-after-every-launch", rule_sync_after_every_launch, RULES_HABIT, 0.1, false, CAUSE_WAITING,
     TALLY_LAUNCHES,
     "Enqueue many commands and wait once. An in-order queue keeps their order without clFinish; read "
     "results without blocking, or less often."},
    {"first-launch", rule_first_launch, 1, 0.1, true, WALL_TIME, TALLY_LAUNCHES,
     "Keep the cache between runs. Otherwise launch each kernel once during start-up, with the local size "
     "that it will use, and leave that launch out of timings."},
    {"unchanged-args", rule_unchanged_arguments, RULES_HABIT, 0.0002, false, CAUSE_LAUNCHING, TALLY_LAUNCHES,
     "A kernel keeps its arguments between launches. Set the constant ones once, outside the loop, or gather "
     "them in one buffer."},
    {"kernel-churn", rule_kernel_churn, RULES_HABIT, 0.0002, false, CAUSE_BUILDING, TALLY_BY_TIME,
     "Create each kernel once (once for each thread that sets its arguments) and keep it. Until then, leave "
     "CLSHIM_POOL on."},
    {"repeated-build", rule_repeated_build, 2, 0.01, true, CAUSE_BUILDING, TALLY_BY_TIME,
     "Keep the built cl_program, and its context, and create kernels from it when they are needed."},
    {"uncached-build", rule_uncached_build, 1, 0.1, true, CAUSE_BUILDING, TALLY_BY_TIME,
     "A miss is now stored: keep the cache folder, and the next run hits. For a bypass, remove the cause "
     "that the evidence names. `clshim explain` gives the details of each build."},
    {"small-transfers", rule_small_transfers, 2 * RULES_HABIT, 0.05, false, IN_TRANSFERS, TALLY_BY_TIME,
     "Gather the data and move it in one transfer, pass single values as kernel arguments, or map the buffer "
     "once. Do not block on each transfer."},
    {"unused-kernels", rule_unused_kernels, 5, 0.005, true, CAUSE_BUILDING, TALLY_BY_TIME,
     "Create each kernel when it is first needed, and not all of a program's at once. Better still, leave "
     "the unused ones out of the source: some drivers load the whole program at the first creation."},
    {"round-trips", rule_round_trips, 10, 0.05, false, IN_TRANSFERS, TALLY_BY_TIME,
     "Leave the data on the device between kernels. If the host changes it on the way, do that step in a "
     "kernel."},
    {"allocation-churn", rule_allocation_churn, 20, 0.002, false, CAUSE_ALLOCATING, TALLY_BY_TIME,
     "Allocate once, outside the loop, and use the memory again; or keep released buffers in a pool."},
    {"memory-growth", rule_memory_growth, 1, 0, false, CAUSE_ALLOCATING, TALLY_BY_BYTES,
     "Release each allocation when its work is done, or use it again. A longer run will exhaust the device's "
     "memory."},
    {"failed-calls", rule_failed_calls, 1, 0, false, CAUSE_BUILDING, TALLY_BY_TIME,
     "Check the status of these calls: the work that they asked for was not done."},
    {"group-size", rule_group_size, 1, 0.1, false, WALL_TIME, TALLY_LAUNCHES,
     "Time this kernel with other local sizes: the preferred multiple, its halves and doubles, and NULL."},
    {"host-work", rule_host_work, 10, 0.25, false, WALL_TIME, TALLY_BY_TIME,
     "Speed up the host's code between these lines, or let it overlap: enqueue the next step first, do the "
     "host's work, and only then wait."},
    {"user-events", rule_user_events, 1, 0.1, false, WALL_TIME, TALLY_BY_TIME,
     "Set the event sooner, or give the device other work meanwhile, on another queue."},
    {"no-overlap", rule_no_overlap, 10, 0.1, false, WALL_TIME, TALLY_BY_ANY_TIME,
     "Use two sets of buffers, and move the next item's data without blocking while this one is computed. A "
     "CPU device may have no core to spare for that."},
    {"many-options", rule_many_options, 1, 0.1, true, CAUSE_BUILDING, TALLY_BY_TIME,
     "Pass the values that change as kernel arguments, and build the source once."},
};

/* The processes' time without builds and first launches, which would hide every fault of a short run. */
static double steady_ns(const struct profile *profile)
{
    const struct spending *spending = &profile->spending;
    double ns = spending->duration_ns - spending->build_ns - spending->shim_ns;
    double in_calls = spending->transfer_ns;
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        ns -= operation_first_extra_ns(kernel);
        in_calls += kernel->host.total;
    }
    /* Threads build side by side, and beside launches, so the difference can be too small. */
    return fmax(ns, fmax(spending->device_busy_ns / 2, fmin(in_calls, spending->duration_ns) / 2));
}

static int by_time(const void *a, const void *b)
{
    return document_larger_first(((const struct evidence *)a)->ns, ((const struct evidence *)b)->ns);
}

static const char *tone_of(double share)
{
    return share >= 0.1 ? "major" : share >= 0.02 ? "moderate" : "minor";
}

static json_t *describe(const struct rule *rule, struct charge *charge, double process_ns)
{
    double share = fmin(1, charge->ns / fmax(process_ns, 1));
    json_t *evidence = json_array();
    g_array_sort(charge->evidence, by_time);
    for (guint i = 0; i < MIN(charge->evidence->len, MOST_EVIDENCE); i++)
        json_array_append_new(
            evidence, cli_json_text(span_of_text(g_array_index(charge->evidence, struct evidence, i).text)));
    if (charge->evidence->len > MOST_EVIDENCE)
        json_array_append_new(evidence, json_sprintf("and %u more", charge->evidence->len - MOST_EVIDENCE));
    json_t *sites = tally_sites(&charge->calls, rule->order);
    while (json_array_size(sites) > MOST_SITES)
        json_array_remove(sites, json_array_size(sites) - 1);
    return json_pack("{s:s, s:s, s:o, s:f, s:s, s:o, s:o, s:s}", "id", rule->id, "message", charge->message,
                     "at_stake_ns", document_integer(charge->ns), "share", share, "tone", tone_of(share),
                     "evidence", evidence, "sites", sites, "remedy", rule->remedy);
}

json_t *findings_of(const struct profile *profile)
{
    json_t *findings = json_array();
    double steady = steady_ns(profile);
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct charge charge = charge_new();
        rule->find(profile, &charge);
        if (rule->calls != WALL_TIME && profile->idle.in_calls_ns[rule->calls] > 0)
            charge.ns *=
                fmin(profile->idle.elapsed_ns[rule->calls] / profile->idle.in_calls_ns[rule->calls], 1);
        charge.ns = fmin(charge.ns, profile->spending.duration_ns);
        double whole = steady + (rule->start_up ? charge.ns : 0);
        if (charge.count >= rule->least_count && charge.ns + charge.related_ns >= rule->least_share * whole) {
            size_t place = 0;
            while (place < json_array_size(findings) &&
                   document_number(json_array_get(findings, place), "at_stake_ns") >= round(charge.ns))
                place++;
            json_array_insert_new(findings, place, describe(rule, &charge, profile->spending.duration_ns));
        }
        charge_free(&charge);
    }
    return findings;
}
