#include "tools/analysis/model/transfers.h"

#include "base/clock.h"

#include <math.h>

/* From this size on, a transfer's time is that of its bytes. */
#define LARGE 65536
/* Until the trace shows the rate. */
#define USUAL_BYTES_PER_NS 8.0
#define USUAL_LATENCY (10.0 * MICROSECOND)

void transfers_learn_rate(struct transfer_history *history, uint64_t bytes, double ns)
{
    if (bytes >= LARGE) {
        history->known_bytes += (double)bytes;
        history->known_ns += ns;
    }
}

double transfers_own_ns(struct transfer_history *history, const struct trace_transfer *transfer,
                        bool behind_launches)
{
    double in_call = (double)transfer->host_ns;
    if (transfer->blocking && !behind_launches) {
        transfers_learn_rate(history, transfer->bytes, in_call);
        return in_call;
    }
    double rate = history->known_ns > 0 ? history->known_bytes / history->known_ns : USUAL_BYTES_PER_NS;
    double copying = (double)transfer->bytes / rate;
    return transfer->blocking ? fmin(in_call, USUAL_LATENCY + copying) : fmax(in_call, copying);
}

void transfers_follow(struct round_trips *trips, struct transfer_history *history,
                      const struct trace_transfer *transfer, struct origin *origin, double own_ns,
                      uint64_t launches)
{
    if (!transfer->host)
        return;
    struct host_memory *memory = history->memories, *end = memory + TRANSFERS_REMEMBERED;
    while (memory < end && memory->address != transfer->host)
        memory++;
    if (g_str_has_prefix(transfer->kind, "read")) {
        bool is_result = launches > (memory < end ? memory->launches_before : 0);
        memory = memory < end ? memory : &history->memories[history->next++ % TRANSFERS_REMEMBERED];
        *memory = (struct host_memory){transfer->host, transfer->bytes, launches, is_result, own_ns, origin};
    } else if (memory < end && memory->holds_result && memory->bytes == transfer->bytes) {
        memory->holds_result = false;
        sum_add(&trips->sum, memory->read_ns + own_ns);
        trips->bytes += (double)transfer->bytes;
        tally_add(&trips->calls, memory->read_origin, memory->read_ns, (double)transfer->bytes);
        tally_add(&trips->calls, origin, own_ns, (double)transfer->bytes);
    }
}
