/* Everything that is counted and measured in the traces under a folder. */
#pragma once

#include "tools/analysis/model/activity.h"
#include "tools/analysis/model/builds.h"
#include "tools/analysis/model/document.h"
#include "tools/analysis/model/memory.h"
#include "tools/analysis/model/spending.h"
#include "tools/analysis/model/transfers.h"
#include "tools/analysis/read/playback.h"

/* Up to this size, a transfer's cost is that of the call and not of the bytes. */
#define PROFILE_SMALL_TRANSFER 4096

struct profile_process {
    const char *host;
    int32_t pid;
    struct spending spending;
};

struct profile {
    struct playback_totals totals;
    int64_t begin;
    int64_t end;
    enum timing timing;
    struct spending spending;
    /* Of struct profile_process, by host and pid. */
    GPtrArray *processes;
    struct operations kernels;
    struct operations transfers;
    struct operations waits;
    /* Of every kernel that the driver created. */
    struct histogram creations;
    struct operations errors;
    struct operations ranges;
    struct builds builds;
    struct memory memory;
    struct round_trips round_trips;
    struct origins *origins;
    struct activity activity;
};

/* Says why, and returns NULL, if there are no events. The caller passes `totals` to playback_conclude. */
struct profile *profile_read(const char *folder);
void profile_free(struct profile *profile);
