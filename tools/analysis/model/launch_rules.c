/* The rules about launches. */
#include "tools/analysis/model/rules.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>

void rule_launch_bound(const struct profile *profile, struct charge *charge)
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
        double limit = CLAMP(2 * cost, RULES_SHORTEST_WORTHWHILE_RUN, RULES_LONGEST_OVERHEAD);
        if (kernel->device.count && run < limit) {
            charge_add(charge, &kernel->calls, launches, kernel->host.total + arguments * (double)launches,
                       "%s: %" PRIu64 " launches, each costing the host %s and running for %s", kernel->name,
                       launches, cli_duration(cost).text, cli_duration(run).text);
            charge->related_ns += fmin(device_ns, limit * (double)launches);
        } else if (!kernel->device.count && cost < RULES_LONGEST_OVERHEAD) {
            /* If such calls fill much of the run, the kernels between them cannot have been long. */
            charge_add(charge, &kernel->calls, launches, cost * (double)launches,
                       "%s: %" PRIu64 " launches, each costing the host %s (no device times)", kernel->name,
                       launches, cli_duration(cost).text);
            /* Nor can they if the waits for them were short. */
            struct sum backlogs = kernel->backlogs.count > kernel->first.backlogs.count
                                      ? kernel->backlogs
                                      : kernel->first.backlogs;
            if (sum_mean(backlogs) < limit)
                charge->related_ns += fmax(0, backlogs.ns - cost * (double)backlogs.count);
        }
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " launches do too little work to be worth their cost.", charge->count);
}

void rule_sync_after_every_launch(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t alone = kernel->round_trip.count;
        if (!alone || 2 * alone < kernel->host.count)
            continue;
        double trip = histogram_median(&kernel->round_trip), run = histogram_median(&kernel->device);
        if (!kernel->device.count) {
            charge_add(charge, &kernel->calls, alone, (double)alone * fmin(trip, RULES_LONGEST_OVERHEAD),
                       "%s: %" PRIu64 " of %" PRIu64
                       " launches waited for, taking %s each (no device times; at most "
                       "%s of that is counted)",
                       kernel->name, alone, kernel->count, cli_duration(trip).text,
                       cli_duration(RULES_LONGEST_OVERHEAD).text);
        } else if (trip - run >= trip / 10) {
            /* The mean of a few samples is too unsure to subtract. */
            double each = operation_is_estimated(kernel)
                              ? trip - run
                              : histogram_mean(&kernel->round_trip) - histogram_mean(&kernel->device);
            charge_add(charge, &kernel->calls, alone, (double)alone * fmax(each, 0),
                       "%s: %" PRIu64 " of %" PRIu64
                       " launches waited for, taking %s each for %s on the device",
                       kernel->name, alone, kernel->count, cli_duration(trip).text, cli_duration(run).text);
        }
    }
    charge->message = g_strdup_printf(
        "The host waits after each of %" PRIu64 " launches, so host and device take turns.", charge->count);
}

void rule_first_launch(const struct profile *profile, struct charge *charge)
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
                           : sum_mean(kernel->backlogs);
        g_autofree char *which = firsts == 1 ? g_strdup("the first launch")
                                             : g_strdup_printf("each of %" PRIu64 " first launches", firsts);
        charge_add(charge, &kernel->first.calls, firsts, extra, "%s: %s took an extra %s%s%s", kernel->name,
                   which, cli_duration(extra / (double)firsts).text, later > 0 ? "; later ones take " : "",
                   later > 0 ? cli_duration(later).text : "");
    }
    charge->message =
        g_strdup("First launches are slow: the driver finishes compiling or loading a kernel when "
                 "it is first used.");
}

void rule_unchanged_arguments(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t set = kernel->arguments_set, unchanged = kernel->arguments_unchanged;
        if (kernel->count < RULES_HABIT || !unchanged || 2 * unchanged < set)
            continue;
        double launches = (double)kernel->count;
        double ns = kernel->arguments_ns * (double)unchanged / (double)set;
        /* A handful of arguments matters only on a driver that is slow to set them. */
        if ((double)unchanged >= 8 * launches ||
            ns / launches >= fmax(MICROSECOND, histogram_median(&kernel->host) / 2))
            charge_add(
                charge, &kernel->calls, unchanged, ns,
                "%s: %.0f of the %.0f arguments set for each launch are unchanged, costing %s a launch",
                kernel->name, (double)unchanged / launches, (double)set / launches,
                cli_duration(ns / launches).text);
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " calls set an argument to the value that it already had.", charge->count);
}
