/* Everything that is counted and measured in the traces under a folder. */
#pragma once

#include "tools/analysis/model/activity.h"
#include "tools/analysis/model/builds.h"
#include "tools/analysis/model/document.h"
#include "tools/analysis/model/idle.h"
#include "tools/analysis/model/memory.h"
#include "tools/analysis/model/spending.h"
#include "tools/analysis/model/transfers.h"
#include "tools/analysis/model/unfinished.h"
#include "tools/analysis/model/variants.h"
#include "tools/analysis/read/playback.h"
#include "tools/common/window.h"

/* Up to this size, a transfer's cost is that of the call and not of the bytes. */
#define PROFILE_SMALL_TRANSFER 4096

struct profile_process {
    const char *host;
    int32_t pid;
    struct spending spending;
};

struct profile_queue {
    const struct profile_process *process;
    unsigned number;
    uint64_t commands;
    struct usage usage;
    double unsampled_ns;
};

struct profile {
    struct playback_totals totals;
    int64_t begin;
    int64_t end;
    /* Calls outside these times are left out. Unlike the caller's, they count from 1970. */
    struct window window;
    enum timing timing;
    /* Whether so few commands lack device times that the gaps between the others mean something. */
    bool has_gaps;
    struct spending spending;
    /* Of struct profile_process, by host and pid. */
    GPtrArray *processes;
    GPtrArray *queues;
    struct operations kernels;
    struct variants variants;
    GHashTable *programs;
    struct operations transfers;
    /* Of those, the ones that are no commands. */
    uint64_t uploads;
    struct operations waits;
    /* Of every kernel that the driver created. */
    struct histogram creations;
    struct operations errors;
    struct operations ranges;
    GHashTable *scopes;
    struct idle idle;
    /* Of struct unfinished; and for how long processes did nothing but wait at their end. */
    GArray *unfinished;
    double hung_ns;
    struct builds builds;
    struct memory memory;
    struct round_trips round_trips;
    struct origins *origins;
    struct activity activity;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
