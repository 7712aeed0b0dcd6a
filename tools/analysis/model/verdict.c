#include "tools/analysis/model/verdict.h"

#include "tools/analysis/model/programs.h"
#include "tools/analysis/model/rules.h"

#include <inttypes.h>
#include <math.h>

/* The next run will not repeat a miss, so misses bound a run only if compiling takes this share of it. */
#define NEARLY_ALL 0.8

enum bound {
    BOUND_DEVICE,
    BOUND_LAUNCHES,
    BOUND_TRANSFERS,
    BOUND_BUILDS,
    BOUND_HOST,
    BOUND_COUNT,
};

/* The run's time, divided among the bounds. */
struct division {
    const struct profile *profile;
    const json_t *report;
    /* When no device ran anything, or without device times, all of the run. */
    struct causes causes;
    double ns[BOUND_COUNT];
    double whole_ns;
    GString *text;
};

static void move(struct division *division, enum bound from, enum bound to, double ns)
{
    ns = CLAMP(ns, 0, division->ns[from]);
    division->ns[from] -= ns;
    division->ns[to] += ns;
}

static void divide_causes(struct division *division, enum bound of_waiting)
{
    const enum bound bounds[CAUSE_COUNT] = {
        [CAUSE_HOST_WORK] = BOUND_HOST,      [CAUSE_BUILDING] = BOUND_BUILDS,
        [CAUSE_LAUNCHING] = BOUND_LAUNCHES,  [CAUSE_ALLOCATING] = BOUND_HOST,
        [CAUSE_WAITING] = of_waiting,        [CAUSE_USER_EVENT] = BOUND_HOST,
        [CAUSE_OTHER_QUEUE] = BOUND_LAUNCHES};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        division->ns[bounds[cause]] += division->causes.ns[cause] - division->causes.transfer_ns[cause];
        division->ns[BOUND_TRANSFERS] += division->causes.transfer_ns[cause];
    }
}

static void divide_by_device_times(struct division *division)
{
    const struct idle *idle = &division->profile->idle;
    idle_merge(&division->causes, &idle->gaps);
    idle_merge(&division->causes, &idle->edges);
    /* Time in which another device was busy is counted below, with the kernels and transfers. */
    division->causes.ns[CAUSE_OTHER_QUEUE] -= idle->elsewhere_ns;
    divide_causes(division, BOUND_LAUNCHES);
    /* Where the two overlap, the one that takes longer sets the pace. */
    double larger = fmax(idle->kernel_ns, idle->transfer_ns);
    division->ns[BOUND_DEVICE] += idle->kernel_ns == larger ? larger : idle->busy_ns - larger;
    division->ns[BOUND_TRANSFERS] += idle->kernel_ns == larger ? idle->busy_ns - larger : larger;
}

/* The host waits for the device, and for the round trip to it. */
static void divide_by_calls(struct division *division)
{
    const struct profile *profile = division->profile;
    idle_merge(&division->causes, &profile->idle.host);
    divide_causes(division, BOUND_DEVICE);
    /* Commands may have run after the last call, or in a wait that was interrupted. */
    double rest = profile->spending.duration_ns - profile->hung_ns;
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        rest -= division->ns[bound];
    division->ns[BOUND_DEVICE] += fmax(rest, 0);
    double sampled_ns = 0, timed = 0;
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        sampled_ns += operation_all_device_ns(kernel);
        timed += (double)kernel->device.count;
        double in_call = operation_first_call_extra_ns(kernel);
        move(division, BOUND_DEVICE, BOUND_BUILDS,
             operation_first_extra_ns(kernel) - in_call - operation_first_run_extra_ns(kernel));
        /* A launch call that takes this long is waiting for room in the queue. */
        if (histogram_median(&kernel->host) > RULES_LONGEST_OVERHEAD)
            move(division, BOUND_LAUNCHES, BOUND_DEVICE, kernel->host.total);
    }
    double waits = (double)profile->idle.host.pieces[CAUSE_WAITING];
    move(division, BOUND_DEVICE, BOUND_LAUNCHES,
         timed > 0 ? division->ns[BOUND_DEVICE] - sampled_ns : waits * RULES_LONGEST_OVERHEAD);
    /* The host's time is not lost while a kernel runs. */
    move(division, BOUND_HOST, BOUND_DEVICE, sampled_ns - division->ns[BOUND_DEVICE]);
    move(division, BOUND_LAUNCHES, BOUND_DEVICE, sampled_ns - division->ns[BOUND_DEVICE]);
}

static void divide(struct division *division)
{
    const struct profile *profile = division->profile;
    if (profile->has_gaps)
        divide_by_device_times(division);
    else
        divide_by_calls(division);
    /* Recording a call is not the application's work. */
    move(division, BOUND_HOST, BOUND_LAUNCHES,
         fmin(profile->spending.shim_ns, division->causes.ns[CAUSE_HOST_WORK]));
    for (guint i = 0; i < profile->kernels.all->len; i++) {
        const struct operation *kernel = profile->kernels.all->pdata[i];
        move(division, BOUND_DEVICE, BOUND_BUILDS, operation_first_run_extra_ns(kernel));
        for (guint j = 0; kernel->variants && j < kernel->variants->len; j++) {
            const struct operation *variant = kernel->variants->pdata[j];
            if (histogram_median(&variant->device) < RULES_SHORTEST_WORTHWHILE_RUN)
                move(division, BOUND_DEVICE, BOUND_LAUNCHES, operation_device_ns(variant));
        }
    }
}

static enum bound largest(const struct division *division)
{
    enum bound bound = BOUND_HOST;
    for (enum bound other = 0; other < BOUND_COUNT; other++)
        bound = division->ns[other] > division->ns[bound] ? other : bound;
    return bound;
}

static double percent(const struct division *division, double ns)
{
    return 100 * fmin(ns / division->whole_ns, 1);
}

static void say_place(struct division *division, const char *word, const json_t *site)
{
    g_autofree char *place = document_place(site, false);
    if (place)
        g_string_append_printf(division->text, "%s %s", word, place);
}

static void say_busiest(struct division *division, const char *word, const struct tally *calls,
                        enum tally_order order)
{
    json_auto_t *sites = tally_sites(calls, order);
    say_place(division, word, json_array_get(sites, 0));
}

static const struct operation *heaviest(const GPtrArray *rows, double (*weigh)(const struct operation *))
{
    const struct operation *best = NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        const struct operation *row = rows->pdata[i];
        best = row->count > row->failed && (!best || weigh(row) > weigh(best)) ? row : best;
    }
    return best;
}

static double calls_of(const struct operation *row)
{
    return (double)row->count;
}

static double time_of_kernel(const struct operation *kernel)
{
    double ns = operation_all_device_ns(kernel) - operation_first_run_extra_ns(kernel);
    return ns > 0 ? ns : kernel->backlogs.ns + kernel->first.backlogs.ns + kernel->host.total;
}

/* Without device times, variants have no figures to go by. */
static double time_of_largest_variant(const struct operation *kernel)
{
    return time_of_kernel(operation_all_device_ns(kernel) > 0 ? kernel->variants->pdata[0] : kernel);
}

static double time_of_transfer(const struct operation *kind)
{
    return fmax(kind->host.total - kind->waiting_ns, operation_device_ns(kind));
}

static void say_device(struct division *division)
{
    const struct operation *kernel = heaviest(division->profile->kernels.all, time_of_largest_variant);
    const struct operation *variant = kernel ? kernel->variants->pdata[0] : NULL;
    double all = percent(division, division->ns[BOUND_DEVICE]);
    g_autofree char *name = variant ? variants_name(variant) : NULL;
    double own = variant ? fmin(percent(division, operation_all_device_ns(variant)), all) : 0;
    if (own > 0)
        g_string_append_printf(division->text, "%s takes %.0f%%", name, own);
    else
        g_string_append_printf(division->text, "the host waits for %.0f%% of the run%s%s", all,
                               name ? ", probably for " : "", name ?: "");
    if (variant)
        say_busiest(division, ", from", &variant->calls, TALLY_LAUNCHES_BY_TIME);
    if (own <= 0 || all - own < 5)
        return;
    g_string_append_printf(division->text, "; all kernels take %.0f%%", all);
    kernel = heaviest(division->profile->kernels.all, time_of_kernel);
    double together = fmin(percent(division, operation_all_device_ns(kernel)), all);
    if (together > 2 * own && kernel->variants->len > 1)
        g_string_append_printf(division->text, ", and the %u variants of `%s` %.0f%%", kernel->variants->len,
                               kernel->name, together);
}

static void say_launches(struct division *division)
{
    const struct operation *kernel = heaviest(division->profile->kernels.all, calls_of);
    g_string_append_printf(division->text, "%.0f%% goes to launching and waiting, and not to work",
                           percent(division, division->ns[BOUND_LAUNCHES]));
    if (!kernel)
        return;
    g_string_append_printf(division->text, "; `%s` has %" PRIu64 " launch%s", kernel->name, kernel->count,
                           kernel->count == 1 ? "" : "es");
    if (kernel->device.count)
        g_string_append_printf(division->text, " of %s",
                               cli_duration(histogram_median(&kernel->device)).text);
    say_busiest(division, ", from", &kernel->calls, TALLY_LAUNCHES);
}

static void say_transfers(struct division *division)
{
    const struct operation *kind = heaviest(division->profile->transfers.all, time_of_transfer);
    g_string_append_printf(division->text, "transfers take %.0f%%",
                           percent(division, division->ns[BOUND_TRANSFERS]));
    if (!kind)
        return;
    g_string_append_printf(division->text, ", most of all %" PRIu64 " x %s of %s", kind->count, kind->name,
                           cli_size((uint64_t)(kind->bytes / (double)kind->count)).text);
    if (operation_bytes_per_second(kind) > 0)
        g_string_append_printf(division->text, " at %s/s",
                               cli_size((uint64_t)operation_bytes_per_second(kind)).text);
    say_busiest(division, ", from", &kind->calls, TALLY_BY_ANY_TIME);
}

static void say_builds(struct division *division)
{
    const json_t *report = division->report,
                 *source = json_array_get(document_get(report, "builds.sources"), 0);
    double building = document_number(report, "calls.build_ns"),
           creating = document_number(report, "calls.create_ns");
    double all = percent(division, division->ns[BOUND_BUILDS]);
    if (division->ns[BOUND_BUILDS] > 2 * (building + creating)) {
        g_string_append_printf(division->text, "compiling takes %.0f%%, mostly in first launches", all);
    } else if (creating > building) {
        g_string_append_printf(division->text, "building and creating %s kernels takes %.0f%%",
                               document_count(report, "pool.created").text, all);
    } else {
        g_string_append_printf(division->text, "building takes %.0f%%, with %s of %s from the cache", all,
                               document_count(report, "builds.hits").text,
                               document_count(report, "builds.count").text);
        g_autofree char *sentence = source ? programs_sentence(source) : NULL;
        if (sentence)
            g_string_append_printf(division->text, "; %s", sentence);
    }
    json_auto_t *sites = idle_sites(&division->causes, CAUSE_BUILDING);
    say_place(division, ", from", json_array_get(sites, 0));
}

static void say_host(struct division *division)
{
    const double *ns = division->causes.ns;
    enum cause cause = ns[CAUSE_USER_EVENT] > ns[CAUSE_HOST_WORK] ? CAUSE_USER_EVENT : CAUSE_HOST_WORK;
    cause = ns[CAUSE_ALLOCATING] > ns[cause] ? CAUSE_ALLOCATING : cause;
    g_string_append_printf(division->text,
                           cause == CAUSE_USER_EVENT ? "commands wait for a user event for %.0f%% of the run"
                           : cause == CAUSE_ALLOCATING ? "allocating and releasing memory takes %.0f%%"
                           : division->profile->has_gaps
                               ? "the device is idle for %.0f%% of the run during the host's own work"
                               : "the host's own work takes %.0f%%",
                           percent(division, ns[cause]));
    json_auto_t *sites = idle_sites(&division->causes, cause);
    g_autofree char *places = document_places(sites, cause == CAUSE_USER_EVENT);
    if (*places)
        g_string_append_printf(division->text, ", %s", places);
}

static enum bound say_unfinished(struct division *division)
{
    const json_t *first = json_array_get(document_get(division->report, "unfinished"), 0);
    bool gated = json_is_true(document_get(first, "user_event"));
    enum bound bound = gated || document_get(first, "wait") ? BOUND_HOST
                       : document_get(first, "kernel")      ? BOUND_DEVICE
                                                            : BOUND_TRANSFERS;
    g_autofree char *sentence = document_unfinished(first);
    division->ns[bound] += division->profile->hung_ns;
    g_string_append_printf(division->text, "%s. The host had waited %s for it, %.0f%% of the run", sentence,
                           cli_duration(division->profile->hung_ns).text,
                           percent(division, division->profile->hung_ns));
    return bound;
}

json_t *verdict_of(const struct profile *profile, const json_t *report)
{
    static const struct {
        const char *name;
        const char *title;
        void (*say)(struct division *division);
    } bounds[BOUND_COUNT] = {{"device", "Device-bound", say_device},
                             {"launches", "Launch-bound", say_launches},
                             {"transfers", "Transfer-bound", say_transfers},
                             {"builds", "Build-bound", say_builds},
                             {"host", "Host-bound", say_host}};
    g_autoptr(GString) text = g_string_new(NULL);
    struct division division = {profile, report, .whole_ns = fmax(profile->spending.duration_ns, 1),
                                .text = text};
    divide(&division);
    double compiling = division.ns[BOUND_BUILDS], left_out = 0;
    if (!profile->hung_ns && largest(&division) == BOUND_BUILDS &&
        compiling < NEARLY_ALL * division.whole_ns && profile->builds.outcomes[OUTCOME_MISS] &&
        !profile->builds.repeats.count) {
        left_out = fmax(compiling - profile->builds.not_missed_ns - profile->spending.create_ns, 0);
        division.ns[BOUND_BUILDS] -= left_out;
        if (largest(&division) == BOUND_BUILDS) {
            division.ns[BOUND_BUILDS] = compiling;
            left_out = 0;
        }
        division.whole_ns -= left_out;
    }
    enum bound bound = profile->hung_ns > 0 ? say_unfinished(&division) : largest(&division);
    if (!profile->hung_ns) {
        g_string_append_printf(text, "%s: ", bounds[bound].title);
        bounds[bound].say(&division);
    }
    g_string_append_c(text, '.');
    if (left_out > 0)
        g_string_append_printf(text, " That leaves out %s of compiling, which the cache now holds.",
                               cli_duration(left_out).text);
    json_t *shares = json_object();
    for (enum bound each = 0; each < BOUND_COUNT; each++)
        json_object_set_new(shares, bounds[each].name,
                            json_real(percent(&division, division.ns[each]) / 100));
    idle_free_causes(&division.causes);
    return json_pack("{s:s, s:f, s:o, s:o, s:o}", "bound", bounds[bound].name, "share",
                     percent(&division, division.ns[bound]) / 100, "message",
                     cli_json_text(span_of_text(text->str)), "shares", shares, "left_out_ns",
                     document_integer(left_out));
}
