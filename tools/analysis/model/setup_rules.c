/* The rules about builds, kernel objects and failures. */
#include "tools/analysis/model/rules.h"

#include "base/clock.h"
#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/status.h"

#include <inttypes.h>
#include <math.h>

/* Builds that take less in all did not run a compiler to speak of. */
#define SHORTEST_REAL_BUILD (10.0 * MILLISECOND)
#define FEWEST_OPTION_SETS 5

/* A driver may load a program, or start up, in the first creation. Without that one, the next would pay. */
static double avoidable_creation_ns(const struct profile *profile, const struct operation *kernel)
{
    return fmin(sum_mean(kernel->created), 4 * histogram_median(&profile->creations));
}

double rules_saved_by_kernel_pool(const struct profile *profile, const struct operation *kernel)
{
    return fmax(avoidable_creation_ns(profile, kernel) * (double)kernel->recycled.count - kernel->recycled.ns,
                0);
}

void rule_kernel_churn(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t fresh = kernel->created.count, recycled = kernel->recycled.count, all = fresh + recycled;
        uint64_t needed = MAX(kernel->first.host.count, profile->processes->len);
        /* Many objects that are each launched many times are kept, not churned. */
        if (all < 5 * needed || (all < kernel->count / 4 && recycled < fresh))
            continue;
        double each = avoidable_creation_ns(profile, kernel);
        charge_add(charge, &kernel->creations, all - needed,
                   kernel->recycled.ns + each * (double)(fresh - MIN(fresh, needed)),
                   "%s: created %" PRIu64 " times for %" PRIu64 " launches; the pool served %" PRIu64,
                   kernel->name, all, kernel->count, recycled);
        charge->related_ns += each * (double)recycled;
    }
    g_autofree char *hidden = g_strdup_printf(" Without clshim's pool they would take about %s.",
                                              cli_duration(charge->related_ns).text);
    charge->message =
        g_strdup_printf("Kernels are created again and again: %" PRIu64 " times more than needed.%s",
                        charge->count, charge->related_ns > 0 ? hidden : "");
}

void rule_unused_kernels(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        uint64_t created = kernel->created.count + kernel->recycled.count;
        double ns =
            (double)kernel->created.count * avoidable_creation_ns(profile, kernel) + kernel->recycled.ns;
        if (!kernel->count)
            charge_add(charge, &kernel->creations, created, ns, "%s: created %" PRIu64 " time%s, taking %s",
                       kernel->name, created, created == 1 ? "" : "s", cli_duration(ns).text);
    }
    charge->message = g_strdup_printf(
        "%" PRIu64 " kernel objects are created for kernels that are never launched.", charge->count);
}

void rule_repeated_build(const struct profile *profile, struct charge *charge)
{
    const struct builds *builds = &profile->builds;
    if (!builds->repeats.count)
        return;
    charge_add(charge, &builds->repeat_calls, builds->repeats.count, builds->repeats.ns,
               "%s%s was built %" PRIu64 " times in one process",
               *builds->most_built_key ? "program " : "one program", builds->most_built_key,
               builds->most_builds);
    if (builds->repeated_programs > 1)
        charge_add(charge, NULL, 0, 0, "%" PRIu64 " programs were built more than once",
                   builds->repeated_programs);
    if (builds->repeats_saved_ns > 0)
        charge_add(charge, NULL, 0, 0, "without the cache the repeats would take another %s",
                   cli_duration(builds->repeats_saved_ns).text);
    charge->related_ns = builds->repeats_saved_ns;
    charge->message =
        g_strdup_printf("%" PRIu64 " builds repeat one that the process had already done.", charge->count);
}

void rule_many_options(const struct profile *profile, struct charge *charge)
{
    json_auto_t *sources = programs_describe(profile->programs);
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        size_t count = json_array_size(document_get(source, "programs"));
        if (count < FEWEST_OPTION_SETS)
            continue;
        g_autofree char *sentence = programs_sentence(source);
        charge_add(charge, NULL, count, document_number(source, "total_ns") * (1 - 1 / (double)count), "%s",
                   sentence);
    }
    tally_merge(&charge->calls, &profile->builds.calls);
    charge->message =
        g_strdup_printf("%" PRIu64 " programs differ from others only in their options.", charge->count);
}

/* A miss is stored and mends itself, so misses count only when they are most of the run. A build from the
 * application's own binary needs no cache. */
void rule_uncached_build(const struct profile *profile, struct charge *charge)
{
    const GPtrArray *reasons = profile->builds.reasons.all;
    double missed_ns = 0;
    for (guint i = 0; i < reasons->len; i++) {
        const struct operation *builds = reasons->pdata[i];
        missed_ns += builds->outcome == OUTCOME_MISS ? builds->host.total : 0;
    }
    for (guint i = 0; i < reasons->len; i++) {
        const struct operation *builds = reasons->pdata[i];
        const struct reason_row *row = reason_row(builds->reason);
        bool counts = builds->outcome == OUTCOME_MISS
                          ? !profile->hung_ns && 2 * missed_ns > profile->spending.duration_ns
                          : builds->outcome == OUTCOME_BYPASS && builds->reason != REASON_NO_SOURCE;
        if (counts && builds->host.total >= SHORTEST_REAL_BUILD)
            charge_add(charge, &builds->calls, builds->count, builds->host.total,
                       "%" PRIu64 " x %s, taking %s.%s%s%s%s", builds->count, builds->name,
                       cli_duration(builds->host.total).text, *row->explanation ? " " : "", row->explanation,
                       *row->remedy ? " " : "", row->remedy);
    }
    charge->message = g_strdup_printf("%" PRIu64 " build%s did not come from the cache.", charge->count,
                                      charge->count == 1 ? "" : "s");
}

/* A query that fails is how an application finds out what a driver has. */
void rule_failed_calls(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->errors.all->len; i++) {
        const struct operation *failure = profile->errors.all->pdata[i];
        if (!g_str_has_prefix(failure->name, "clGet"))
            charge_add(charge, &failure->calls, failure->count, 0, "%s: %" PRIu64 " x %s (%d)", failure->name,
                       failure->count, status_name(failure->status), failure->status);
    }
    charge->ns = profile->builds.failed_ns;
    charge->message =
        g_strdup_printf("%" PRIu64 " call%s failed.", charge->count, charge->count == 1 ? "" : "s");
}
