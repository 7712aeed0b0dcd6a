#include "tools/analysis/model/findings.h"

#include "base/clock.h"
#include "tools/analysis/model/document.h"
#include "tools/common/cli.h"

#include <inttypes.h>
#include <math.h>

#define MOST_EVIDENCE 5
/* A pattern seen fewer times than this is chance, or set-up. */
#define HABIT 50
/* No driver launches in much less time than this. */
#define SHORTEST_WORTHWHILE_RUN (10.0 * MICROSECOND)
/* Nor do launching and waiting take much longer. A longer call was waiting for the device. */
#define LONGEST_OVERHEAD (100.0 * MICROSECOND)
/* Builds that take less in all did not run a compiler to speak of. */
#define SHORTEST_COMPILE (10.0 * MILLISECOND)

struct evidence {
    double ns;
    char *text;
};

/* What the kernels or transfers that show a fault add up to. */
struct charge {
    uint64_t count;
    /* Spent in this run, and avoidable. */
    double ns;
    /* Counts towards the threshold, but cannot be claimed as avoidable. */
    double related_ns;
    GArray *evidence;
    char *message;
};

__attribute__((format(printf, 4, 5))) static void add(struct charge *charge, uint64_t count, double ns,
                                                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_array_append_vals(charge->evidence, &(struct evidence){ns, g_strdup_vprintf(format, arguments)}, 1);
    va_end(arguments);
    charge->count += count;
    charge->ns += ns;
}

static void find_launch_bound(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t launches = kernel->host.count;
        /* A kernel that runs once or twice is set-up, and its median is chance. */
        if (launches < 5)
            continue;
        double arguments = kernel->arguments_ns / (double)kernel->count;
        double cost = histogram_median(&kernel->host) + arguments;
        double run = histogram_median(&kernel->device), device_ns = operation_device_ns(kernel);
        double limit = CLAMP(2 * cost, SHORTEST_WORTHWHILE_RUN, LONGEST_OVERHEAD);
        if (kernel->device.count && run < limit) {
            add(charge, launches, kernel->host.total + arguments * (double)launches,
                "%s: %" PRIu64 " launches, each costing the host %s and running for %s", kernel->name,
                launches, cli_duration(cost).text, cli_duration(run).text);
            charge->related_ns += fmin(device_ns, limit * (double)launches);
        } else if (!kernel->device.count && cost < LONGEST_OVERHEAD) {
            /* If such calls fill much of the run, the kernels between them cannot have been long. */
            add(charge, launches, cost * (double)launches,
                "%s: %" PRIu64 " launches, each costing the host %s (no device times)", kernel->name,
                launches, cli_duration(cost).text);
            /* Nor can they if the waits for them were short. */
            struct sum batches =
                kernel->batches.count > kernel->first.batches.count ? kernel->batches : kernel->first.batches;
            if (sum_mean(batches) < limit)
                charge->related_ns += fmax(0, batches.ns - cost * (double)batches.count);
        }
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " launches do too little work to be worth their cost.", charge->count);
}

static void find_sync_after_every_launch(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t alone = kernel->round_trip.count;
        if (!alone || 2 * alone < kernel->host.count)
            continue;
        double trip = histogram_median(&kernel->round_trip), run = histogram_median(&kernel->device);
        if (!kernel->device.count) {
            add(charge, alone, (double)alone * fmin(trip, LONGEST_OVERHEAD),
                "%s: %" PRIu64 " of %" PRIu64
                " launches waited for, taking %s each (no device times; at most "
                "%s of that is counted)",
                kernel->name, alone, kernel->count, cli_duration(trip).text,
                cli_duration(LONGEST_OVERHEAD).text);
        } else if (trip - run >= trip / 10) {
            /* The mean of a few samples is too unsure to subtract. */
            double each = operation_is_estimated(kernel)
                              ? trip - run
                              : histogram_mean(&kernel->round_trip) - histogram_mean(&kernel->device);
            add(charge, alone, (double)alone * fmax(each, 0),
                "%s: %" PRIu64 " of %" PRIu64 " launches waited for, taking %s each for %s on the device",
                kernel->name, alone, kernel->count, cli_duration(trip).text, cli_duration(run).text);
        }
    }
    charge->message = g_strdup_printf(
        "The host waits after each of %" PRIu64 " launches, so host and device take turns.", charge->count);
}

static void find_first_launch(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t firsts = kernel->first.host.count;
        double extra = operation_first_extra_ns(kernel);
        /* Less than this is a page fault or a thread waking up, not a compiler. */
        if (!firsts || extra < (double)firsts * 15 * MILLISECOND)
            continue;
        double later = kernel->device.count
                           ? histogram_median(&kernel->host) + histogram_median(&kernel->device)
                           : sum_mean(kernel->batches);
        g_autofree char *which = firsts == 1 ? g_strdup("the first launch")
                                             : g_strdup_printf("each of %" PRIu64 " first launches", firsts);
        add(charge, firsts, extra, "%s: %s took an extra %s%s%s", kernel->name, which,
            cli_duration(extra / (double)firsts).text, later > 0 ? "; later ones take " : "",
            later > 0 ? cli_duration(later).text : "");
    }
    charge->message =
        g_strdup("First launches are slow: the driver finishes compiling or loading a kernel when "
                 "it is first used.");
}

static void find_unchanged_arguments(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t set = kernel->arguments_set, unchanged = kernel->arguments_unchanged;
        if (kernel->count < HABIT || !unchanged || 2 * unchanged < set)
            continue;
        double launches = (double)kernel->count;
        double ns = kernel->arguments_ns * (double)unchanged / (double)set;
        /* A handful of arguments matters only on a driver that is slow to set them. */
        if ((double)unchanged >= 8 * launches ||
            ns / launches >= fmax(MICROSECOND, histogram_median(&kernel->host) / 2))
            add(charge, unchanged, ns,
                "%s: %.0f of the %.0f arguments set for each launch are unchanged, costing %s a launch",
                kernel->name, (double)unchanged / launches, (double)set / launches,
                cli_duration(ns / launches).text);
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " calls set an argument to the value that it already had.", charge->count);
}

static void find_kernel_churn(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t fresh = kernel->created.count, recycled = kernel->recycled.count, all = fresh + recycled;
        uint64_t needed = MAX(kernel->first.host.count, profile->processes->len);
        /* Many objects that are each launched many times are kept, not churned. */
        if (all < 5 * needed || (all < kernel->count / 4 && recycled < fresh))
            continue;
        double each = sum_mean(kernel->created);
        add(charge, all - needed, kernel->recycled.ns + each * (double)(fresh - MIN(fresh, needed)),
            "%s: created %" PRIu64 " times for %" PRIu64 " launches; the pool served %" PRIu64, kernel->name,
            all, kernel->count, recycled);
        charge->related_ns += each * (double)recycled;
    }
    charge->message =
        g_strdup_printf("Kernels are created again and again: %" PRIu64 " times more than needed.%s",
                        charge->count, charge->related_ns > 0 ? " The pool hides most of the cost." : "");
}

static void find_repeated_build(const struct profile *profile, struct charge *charge)
{
    const struct builds *builds = &profile->builds;
    if (!builds->repeats.count)
        return;
    add(charge, builds->repeats.count, builds->repeats.ns, "%s%s was built %" PRIu64 " times in one process",
        *builds->most_built_key ? "program " : "one program", builds->most_built_key, builds->most_builds);
    if (builds->repeated_programs > 1)
        add(charge, 0, 0, "%" PRIu64 " programs were built more than once", builds->repeated_programs);
    if (builds->repeats_saved_ns > 0)
        add(charge, 0, 0, "without the cache the repeats would take another %s",
            cli_duration(builds->repeats_saved_ns).text);
    charge->related_ns = builds->repeats_saved_ns;
    charge->message =
        g_strdup_printf("%" PRIu64 " builds repeat one that the process had already done.", charge->count);
}

/* A miss is stored and mends itself, and a build from the application's own binary needs no cache. */
static void find_uncached_build(const struct profile *profile, struct charge *charge)
{
    const GPtrArray *reasons = profile->builds.reasons.all;
    for (guint i = 0; i < reasons->len; i++) {
        const struct operation *builds = reasons->pdata[i];
        const struct reason_row *row = reason_row(builds->reason);
        if (builds->outcome == OUTCOME_BYPASS && builds->reason != REASON_NO_SOURCE &&
            builds->host.total >= SHORTEST_COMPILE)
            add(charge, builds->count, builds->host.total, "%" PRIu64 " x %s, taking %s.%s%s%s%s",
                builds->count, builds->name, cli_duration(builds->host.total).text,
                *row->explanation ? " " : "", row->explanation, *row->remedy ? " " : "", row->remedy);
    }
    charge->message = g_strdup_printf("%" PRIu64 " %s not cached, so each run compiles again.", charge->count,
                                      charge->count == 1 ? "build is" : "builds are");
}

static void find_small_transfers(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->transfers.all->len; i++) {
        const struct operation *kind = profile->transfers.all->pdata[i];
        uint64_t count = kind->small.count;
        if (!count)
            continue;
        add(charge, count, kind->small.ns, "%s: %" PRIu64 " transfers of %s on average, at %s each",
            kind->name, count, cli_size((uint64_t)(kind->small_bytes / (double)count)).text,
            cli_duration(sum_mean(kind->small)).text);
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " transfers move %s or less: the calls cost more than the data.",
                        charge->count, cli_size(PROFILE_SMALL_TRANSFER).text);
}

static const struct rule {
    const char *id;
    void (*find)(const struct profile *profile, struct charge *charge);
    uint64_t least_count;
    /* Of the steady time. The cheap faults have low shares: their counts already rule out chance. */
    double least_share;
    /* Whether its own time is start-up, and so not in the steady time. */
    bool start_up;
    const char *remedy;
} rules[] = {
    {"launch-bound", find_launch_bound, 2 * HABIT, 0.1, false,
     "Give each launch more work: cover many items with one range, move the host's loop into the kernel, or "
     "fuse kernels that follow each other. `clshim calibrate` shows how long a kernel must run on this "
     "device."},
    {"sync-after-every-launch", find_sync_after_every_launch, HABIT, 0.1, false,
     "Enqueue many commands and wait once. An in-order queue keeps their order without clFinish; read "
     "results "
     "without blocking, or less often."},
    {"first-launch", find_first_launch, 1, 0.1, true,
     "Keep the cache between runs, and CLSHIM_STORE=sync where it is filled for others. Otherwise launch "
     "each "
     "kernel once during start-up, with the local size that it will use, and leave that launch out of "
     "timings."},
    {"unchanged-args", find_unchanged_arguments, HABIT, 0.0002, false,
     "A kernel keeps its arguments between launches. Set the constant ones once, outside the loop, or gather "
     "them in one buffer."},
    {"kernel-churn", find_kernel_churn, HABIT, 0.0002, false,
     "Create each kernel once (once for each thread that sets its arguments) and keep it. Until then, leave "
     "CLSHIM_POOL on."},
    {"repeated-build", find_repeated_build, 2, 0.01, true,
     "Keep the built cl_program, and its context, and create kernels from it when they are needed."},
    {"uncached-build", find_uncached_build, 1, 0.1, true,
     "Remove the cause that the evidence names. `clshim explain` gives the details of each build."},
    {"small-transfers", find_small_transfers, 2 * HABIT, 0.05, false,
     "Gather the data and move it in one transfer, pass single values as kernel arguments, or map the buffer "
     "once. Do not block on each transfer."},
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
    double left = ((const struct evidence *)a)->ns, right = ((const struct evidence *)b)->ns;
    return (left < right) - (left > right);
}

static json_t *describe(const struct rule *rule, struct charge *charge, double process_ns)
{
    json_t *evidence = json_array();
    g_array_sort(charge->evidence, by_time);
    for (guint i = 0; i < MIN(charge->evidence->len, MOST_EVIDENCE); i++)
        json_array_append_new(
            evidence, cli_json_text(span_of_text(g_array_index(charge->evidence, struct evidence, i).text)));
    if (charge->evidence->len > MOST_EVIDENCE)
        json_array_append_new(evidence, json_sprintf("and %u more", charge->evidence->len - MOST_EVIDENCE));
    return json_pack("{s:s, s:s, s:o, s:f, s:o, s:s}", "id", rule->id, "message", charge->message,
                     "at_stake_ns", document_integer(charge->ns), "share",
                     fmin(1, charge->ns / fmax(process_ns, 1)), "evidence", evidence, "remedy", rule->remedy);
}

static void free_evidence(void *evidence)
{
    g_free(((struct evidence *)evidence)->text);
}

json_t *findings_of(const struct profile *profile)
{
    json_t *findings = json_array();
    double steady = steady_ns(profile);
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        struct charge charge = {.evidence = g_array_new(false, false, sizeof(struct evidence))};
        g_array_set_clear_func(charge.evidence, free_evidence);
        rule->find(profile, &charge);
        double whole = steady + (rule->start_up ? charge.ns : 0);
        if (charge.count >= rule->least_count && charge.ns + charge.related_ns >= rule->least_share * whole) {
            size_t place = 0;
            while (place < json_array_size(findings) &&
                   document_number(json_array_get(findings, place), "at_stake_ns") >= charge.ns)
                place++;
            json_array_insert_new(findings, place, describe(rule, &charge, profile->spending.duration_ns));
        }
        g_array_unref(charge.evidence);
        g_free(charge.message);
    }
    return findings;
}
