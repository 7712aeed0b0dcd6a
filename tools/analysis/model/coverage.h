/* The time covered by intervals that overlap and come roughly in order: how long a device with several queues
 * was busy. Zero-initialised, it is empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct coverage {
    GArray *recent;
    bool disordered;
    /* Of intervals so old that none is expected to overlap them any more. */
    double settled;
};

void coverage_add(struct coverage *coverage, int64_t begin, int64_t end);
/* The total; leaves it empty. */
double coverage_take(struct coverage *coverage);
