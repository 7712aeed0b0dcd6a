/* Everything that is counted and measured in the traces under a folder. */
#pragma once

#include "tools/analysis/activity.h"
#include "tools/analysis/builds.h"
#include "tools/analysis/operation.h"
#include "tools/analysis/replay.h"

/* Up to this size, a transfer's cost is that of the call and not of the bytes. */
#define PROFILE_SMALL_TRANSFER 4096

/* Of one process, or of all together. */
struct usage {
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
    double shim_ns;
    /* For each device that gave times: from its first command to its last, and the part in which it worked.
     */
    double device_span_ns;
    double device_busy_ns;
};

struct profile_process {
    const char *host;
    int32_t pid;
    struct usage usage;
};

enum timing {
    TIMING_NONE,
    TIMING_SAMPLED,
    TIMING_FULL,
};

struct profile {
    struct replay_totals totals;
    int64_t begin;
    int64_t end;
    enum timing timing;
    struct usage usage;
    /* Of struct profile_process, by host and pid. */
    GPtrArray *processes;
    struct operations kernels;
    struct operations transfers;
    struct operations waits;
    struct builds builds;
    struct activity activity;
};

/* Says why, and returns NULL, if there are no events. The caller passes `totals` to replay_conclude. */
struct profile *profile_read(const char *folder);
void profile_free(struct profile *profile);
