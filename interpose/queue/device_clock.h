/* Maps a device's times to the trace's clock, with no help from the driver.
 *
 * A command is stamped QUEUED during its enqueue call, and has ended before we see it complete. Each command
 * therefore confines the offset between the clocks to an interval, and the estimate is kept inside it. */
#pragma once

#include "trace/events.h"

#include <stdbool.h>

/* What the host knows of a command, on the trace's clock. */
struct host_times {
    uint64_t called;
    uint64_t returned;
    uint64_t done_by;
};

struct clock_fix {
    uint64_t device_time;
    uint64_t offset; /* host less device, modulo 2^64 */
    uint64_t doubt;
};

/* Zero-initialised means that nothing is known. */
struct device_clock {
    struct clock_fix anchor; /* an early and narrow fix, to measure the drift from */
    struct clock_fix latest;
    double drift; /* of the offset, per device nanosecond */
};

/* Drivers that keep no times answer with zeros, or as rusticl does, with 0, 1, 2 and 3. */
static inline bool device_clock_is_placeholder(uint64_t end)
{
    return end <= 3;
}

/* Rewrites the four times, in order and with `end - start` kept. False if the driver gave no usable times. */
bool device_clock_map(struct device_clock *clock, struct host_times host, struct trace_device *times);
