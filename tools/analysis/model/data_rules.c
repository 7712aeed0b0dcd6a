/* The rules about transfers and memory. */
#include "tools/analysis/model/rules.h"

#include <inttypes.h>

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

void rule_allocation_churn(const struct profile *profile, struct charge *charge)
{
    const struct memory *memory = &profile->memory;
    uint64_t count = memory->again.count;
    if (count)
        charge_add(charge, &memory->again_calls, count, memory->again.ns,
                   "%s on average, taking %s to allocate and release; the driver's first use of new memory "
                   "costs more",
                   cli_size((uint64_t)(memory->again_bytes / (double)count)).text,
                   cli_duration(sum_mean(memory->again)).text);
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
