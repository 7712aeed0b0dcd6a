/* The rules about transfers and memory. */
#include "tools/analysis/model/rules.h"

#include <inttypes.h>
#include <math.h>

/* Times the usual rate, as in a virtual machine. */
#define SLOWEST_FIRST_USE 8

void rule_small_transfers(const struct profile *profile, struct charge *charge)
{
    for (guint i = 0; i < profile->transfers.all->len; i++) {
        const struct operation *kind = profile->transfers.all->pdata[i];
        uint64_t count = kind->small.count;
        if (!count)
            continue;
        charge_add(charge, &kind->small_calls, count, kind->small.ns,
                   "%s: %" PRIu64 " transfers of %s on average, at %s each", kind->name, count,
                   cli_size((uint64_t)(kind->small_bytes / (double)count)).text,
                   cli_duration(sum_mean(kind->small)).text);
    }
    charge->message =
        g_strdup_printf("%" PRIu64 " transfers move %s or less: the calls cost more than the data.",
                        charge->count, cli_size(PROFILE_SMALL_TRANSFER).text);
}

void rule_round_trips(const struct profile *profile, struct charge *charge)
{
    const struct round_trips *trips = &profile->round_trips;
    uint64_t count = trips->sum.count;
    if (count)
        charge_add(charge, &trips->calls, count, trips->sum.ns, "%s on average, taking %s there and back",
                   cli_size((uint64_t)(trips->bytes / (double)count)).text,
                   cli_duration(sum_mean(trips->sum)).text);
    charge->message = g_strdup_printf(
        "%" PRIu64
        " times, a result is read to the host and then written back to the device from the same memory.",
        count);
}

double rules_saved_by_buffer_pool(const struct profile *profile)
{
    const struct memory *memory = &profile->memory;
    const struct operation *clears = g_hash_table_lookup(profile->transfers.by_name, "clear");
    double spent = memory->recycled.ns + (clears ? operation_device_ns(clears) : 0);
    return fmax(memory->unrecycled_ns + memory->recycled_bytes * MEMORY_FIRST_USE_NS_PER_BYTE - spent, 0);
}

/* New pages are provided when a command first touches them, which counts as that command's time. On a CPU,
 * the operating system's share of the CPU time is a better guide than a usual rate. */
static double first_use_ns(const struct profile *profile)
{
    const json_t *cpu = document_get(profile->totals.recording, "cpu");
    double ns = profile->memory.fresh_bytes * MEMORY_FIRST_USE_NS_PER_BYTE,
           used = document_number(cpu, "used_ns");
    if (used > 0 && profile->variants.device_types == VARIANTS_CPU)
        ns = fmin(used - document_number(cpu, "user_ns"), SLOWEST_FIRST_USE * ns) / used *
             profile->spending.duration_ns;
    return profile->has_gaps ? fmin(ns, profile->memory.first_use_ns) : ns;
}

void rule_allocation_churn(const struct profile *profile, struct charge *charge)
{
    const struct memory *memory = &profile->memory;
    uint64_t count = memory->again.count;
    if (count)
        charge_add(charge, &memory->again_calls, count, memory->again.ns,
                   "%s on average, taking %s to allocate and release",
                   cli_size((uint64_t)(memory->again_bytes / (double)count)).text,
                   cli_duration(sum_mean(memory->again)).text);
    if (first_use_ns(profile) > 0)
        charge_add(charge, NULL, 0, first_use_ns(profile),
                   "about %s of device time goes to the first touch of %s of new memory",
                   cli_duration(first_use_ns(profile)).text, cli_size((uint64_t)memory->fresh_bytes).text);
    charge->related_ns = rules_saved_by_buffer_pool(profile);
    if (memory->recycled.count)
        charge_add(charge, NULL, 0, 0, "clshim's pool served %" PRIu64 ", which saved about %s",
                   memory->recycled.count, cli_duration(charge->related_ns).text);
    if (memory->views_again.count)
        charge_add(charge, &memory->view_calls, memory->views_again.count, memory->views_again.ns,
                   "%" PRIu64 " are sub-buffers or images of a buffer, taking %s each; keep those that recur",
                   memory->views_again.count, cli_duration(sum_mean(memory->views_again)).text);
    charge->message = g_strdup_printf(
        "%" PRIu64 " memory objects are like one that the process had released.", charge->count);
}

void rule_memory_growth(const struct profile *profile, struct charge *charge)
{
    const struct memory *memory = &profile->memory;
    if (memory->growth.count)
        charge_add(charge, &memory->growth_calls, memory->growth.count, memory->growth.ns,
                   "they hold %s of the %s that is live at the end",
                   cli_size((uint64_t)memory->growth_bytes).text, cli_size(memory->live_bytes).text);
    charge->message = g_strdup_printf(
        "Memory grows as the run goes on: %" PRIu64 " allocations are never released.", charge->count);
}
