/* What host and device did over time, in a fixed number of bins that widen as the trace turns out longer.
 * Zero-initialised, it is empty. */
#pragma once

#include <stdint.h>

#define ACTIVITY_BINS 512

enum activity_kind {
    ACTIVITY_BUILD,
    ACTIVITY_LAUNCH,
    ACTIVITY_TRANSFER,
    ACTIVITY_WAIT,
    ACTIVITY_MEMORY,
    ACTIVITY_DEVICE,
    ACTIVITY_KINDS,
};

struct activity {
    /* Bin i starts at the time (first + i) << shift. */
    int64_t first;
    int shift;
    int used;
    /* Nanoseconds spent in each bin. */
    double bins[ACTIVITY_BINS][ACTIVITY_KINDS];
};

/* Spreads `ns` evenly between two times, which may come in any order of calls. */
void activity_add(struct activity *activity, enum activity_kind kind, int64_t begin, int64_t end, double ns);
