/* The rules about a device that is idle or badly used. */
#include "tools/analysis/model/rules.h"

#include <inttypes.h>
#include <math.h>

/* A variant is judged from this share of all kernels' time. */
#define DOMINANT 0.25
#define LEAST_WASTE 0.25
#define FEWEST_LANES 8
/* A CPU runs a group's items in turn on one core, from each barrier to the next. Beyond this many that is
 * often slower, whatever multiple the driver prefers. */
#define LARGE_ON_CPU 128

static void judge_groups(const struct operation *variant, const struct trace_kernel *limits,
                         struct charge *charge)
{
    double group = variants_items(variant, variant->shape.local), multiple = (double)limits->group_multiple;
    double items = variants_items(variant, variant->shape.global), units = (double)limits->compute_units;
    /* Intel's CPU runtime answers with the size that a kernel requires, whatever that is. */
    if (limits->required_group && limits->required_group == limits->group_multiple)
        multiple = FEWEST_LANES;
    if (!group || !multiple || items < 2 * multiple)
        return;
    double ns = operation_all_device_ns(variant), groups = ceil(items / group);
    double empty_lanes = 1 - group / (ceil(group / multiple) * multiple);
    double idle_units = 1 - groups / fmin(fmax(units, 1), floor(items / multiple));
    g_autofree char *name = variants_name(variant);
    if (empty_lanes >= LEAST_WASTE && empty_lanes >= idle_units)
        charge_add(charge, &variant->calls, 1, ns * empty_lanes,
                   "%s: groups should be a multiple of %.0f, or %.0f%% of the lanes may stay empty", name,
                   multiple, 100 * empty_lanes);
    else if (idle_units >= LEAST_WASTE)
        charge_add(charge, &variant->calls, 1, ns * idle_units,
                   "%s: %.0f group%s cannot fill %.0f compute units; the preferred multiple is %.0f", name,
                   groups, groups == 1 ? "" : "s", units, multiple);
    else if (limits->local_bytes && limits->device_type & VARIANTS_CPU && group >= LARGE_ON_CPU)
        charge_add(charge, &variant->calls, 1, ns / 3,
                   "%s shares %s of local memory on a CPU, where groups of 8 to 32 are often faster; the "
                   "gain is a guess",
                   name, cli_size(limits->local_bytes).text);
}

void rule_group_size(const struct profile *profile, struct charge *charge)
{
    double all_ns = 0;
    for (guint i = 0; i < profile->kernels.all->len; i++)
        all_ns += operation_all_device_ns(profile->kernels.all->pdata[i]);
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const GPtrArray *variants = ((const struct operation *)profile->kernels.all->pdata[i])->variants;
        for (guint j = 0; variants && j < variants->len; j++) {
            const struct operation *variant = variants->pdata[j];
            if (operation_all_device_ns(variant) <= DOMINANT * all_ns)
                break;
            const struct trace_kernel *limits = variants_limits(&profile->variants, variant);
            if (limits)
                judge_groups(variant, limits, charge);
        }
    }
    charge->message =
        g_strdup("A kernel that takes much of the run has a group size that suits the device badly.");
}

static void charge_gaps(const struct profile *profile, struct charge *charge, enum cause cause,
                        const char *what)
{
    const struct causes *gaps = &profile->idle.gaps;
    uint64_t count = profile->has_gaps ? gaps->long_pieces[cause] : 0;
    json_auto_t *sites = idle_sites(gaps, cause);
    g_autofree char *places = document_places(sites, cause == CAUSE_USER_EVENT);
    if (count)
        charge_add(
            charge, &gaps->calls[cause], count, gaps->ns[cause], "%.0f%% of its idle time%s%s",
            100 * gaps->ns[cause] /
                fmax(profile->spending.device_span_ns - profile->spending.device_busy_ns, gaps->ns[cause]),
            *places ? ", mostly " : "", places);
    charge->message = g_strdup_printf("The device is idle while %s.", what);
}

void rule_host_work(const struct profile *profile, struct charge *charge)
{
    charge_gaps(profile, charge, CAUSE_HOST_WORK, "the host does its own work");
}

void rule_user_events(const struct profile *profile, struct charge *charge)
{
    charge_gaps(profile, charge, CAUSE_USER_EVENT, "its next command waits for a user event");
}

/* One in-order queue cannot overlap them, and that is no fault. With several, overlap was meant. */
void rule_no_overlap(const struct profile *profile, struct charge *charge)
{
    const struct idle *idle = &profile->idle;
    double both = idle->kernel_ns + idle->transfer_ns - idle->busy_ns;
    double possible = fmin(idle->kernel_ns, idle->transfer_ns) - both;
    charge->message = g_strdup("Transfers and kernels take turns, though there are several queues.");
    if (!profile->has_gaps || profile->queues->len <= profile->processes->len || both > possible)
        return;
    charge_add(charge, NULL, profile->spending.launches, possible,
               "kernels ran for %s and transfers for %s; both at once for %s",
               cli_duration(idle->kernel_ns).text, cli_duration(idle->transfer_ns).text,
               cli_duration(both).text);
    for (guint i = 0; i < profile->transfers.all->len; i++)
        tally_merge(&charge->calls, &((const struct operation *)profile->transfers.all->pdata[i])->calls);
}
