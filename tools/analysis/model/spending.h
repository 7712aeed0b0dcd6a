/* Where the time of one process went, or of several together. */
#pragma once

#include <stdint.h>

struct spending {
    uint64_t launches;
    /* From the first event to the last. */
    double duration_ns;
    /* Inside the driver, by kind of call. */
    double build_ns;
    double create_ns;
    double arguments_ns;
    double launch_ns;
    double transfer_ns;
    double wait_ns;
    double memory_ns;
    double shim_ns;
    /* For each device that gave times: from its first command to its last, and the part in which it worked.
     */
    double device_span_ns;
    double device_busy_ns;
};

void spending_add(struct spending *all, const struct spending *spending);
