/* Counts builds by outcome, and finds those that a process did more than once. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/event.h"

struct builds {
    /* The last is for outcomes that this version does not know. */
    uint64_t outcomes[OUTCOME_COUNT + 1];
    /* Named "outcome: reason", for the builds that have a reason. */
    struct operations reasons;
    double saved_ns;
    double failed_ns;
    double not_missed_ns;
    struct tally calls;
    /* Builds of what the process had built before; what the cache saved of them; the programs concerned. */
    struct sum repeats;
    struct tally repeat_calls;
    double repeats_saved_ns;
    uint64_t repeated_programs;
    /* The program that was built most often in one process. */
    uint64_t most_builds;
    char *most_built_key;
};

/* One process's builds. Zero-initialised, it is empty. */
struct build_history {
    GHashTable *programs;
    GArray *times;
};

struct builds builds_new(void);
void builds_free(struct builds *builds);
void builds_add(struct builds *builds, struct build_history *history, const struct event *event,
                struct origin *origin);
/* How much of the time between `begin` and `end` the process spent in builds. */
double builds_time_between(const struct build_history *history, int64_t begin, int64_t end);
/* Counts a process's repeats and frees its history. It may build each program once for each of its
 * devices. */
void builds_end_process(struct builds *builds, struct build_history *history, unsigned devices);
