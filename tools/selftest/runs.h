/* One run of the probe in the playground, with the drivers' caches empty as in a new container. The shim
 * is reached only as a user reaches it: through the subcommands of `clshim`. */
#pragma once

#include "tools/selftest/scenarios.h"
#include "tools/selftest/transcript.h"

#include <jansson.h>
#include <stdint.h>

enum run_kind {
    RUN_ALONE,
    RUN_COLD,  /* under the shim, with its cache emptied first */
    RUN_WARM,  /* under the shim, with what the cold run and its workers stored */
    RUN_EARLY, /* under the shim, with only what was stored when the cold run ended */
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

struct settled {
    bool finished; /* the workers did, in time */
    bool changed;  /* they added to the cache, so an early run has other entries than a warm one */
};

/* After a cold run: keeps the entries for an early run, lets the workers finish, and resets the counters. */
struct settled runs_settle(const struct run_plan *plan, uint64_t patience);
/* After a warm or early run: its `hits`, `misses`, `bypasses`, `kernels_recycled` and `buffers_recycled`, and
 * `reasons`, an array of sentences about the builds that did not hit. */
json_t *runs_count(const struct run_plan *plan);
