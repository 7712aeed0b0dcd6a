/* Measures who used the processors during a run, so that a busy machine can be allowed for. */
#pragma once

#include "tools/analysis/read/logbook.h"

#include <sys/resource.h>

/* Running totals, in nanoseconds. */
struct load {
    int who; /* RUSAGE_SELF, or RUSAGE_CHILDREN for those that this process has waited for */
    uint64_t user;
    uint64_t system;
    /* Of all processes. */
    uint64_t machine;
};

struct load load_now(int who);
struct cpu_time load_since(struct load start);
