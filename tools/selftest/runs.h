/* One run of the probe in the scratch folder, with the drivers' caches empty as in a new container. The shim
 * is reached only as a user reaches it: through `clshim run`, `wait`, `stats` and `explain`. */
#pragma once

#include "tools/selftest/scenarios.h"
#include "tools/selftest/transcript.h"

#include <jansson.h>
#include <stdint.h>

enum run_kind {
    RUN_ALONE,
    RUN_COLD, /* under the shim, with its cache emptied first */
    RUN_WARM, /* under the shim, with what the cold run stored */
};

struct run_plan {
    const struct scenario *scenario;
    unsigned device;
    uint64_t patience;   /* for each process, in nanoseconds */
    const char *setting; /* "NAME=value" for the runs under the shim, or NULL */
};

const char *runs_kind_name(enum run_kind kind);

struct transcript *runs_list_devices(uint64_t patience);
struct transcript *runs_scenario(const struct run_plan *plan, enum run_kind kind);
/* The end of what the last run printed, as a JSON string. */
json_t *runs_last_output(void);

/* After a cold run: lets the workers finish, and resets the counters. False if they did not finish. */
bool runs_settle(const struct run_plan *plan, uint64_t patience);
/* After a warm run: its `hits`, `misses`, `bypasses` and `kernels_recycled`, and `reasons`, an array of
 * sentences about the builds that did not hit. */
json_t *runs_count(const struct run_plan *plan);
