/* Measures who used the processors during a run, so that `clshim diff` can allow for a busy machine. */
#pragma once

#include "tools/analysis/read/logbook.h"

/* Running totals, in nanoseconds. */
struct load {
    /* Of the children that this process has waited for. */
    uint64_t children;
    uint64_t machine;
};

struct load load_now(void);
struct cpu_time load_since(struct load start);
