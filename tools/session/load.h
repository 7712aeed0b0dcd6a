/* Measures who used the processors during a run, so that `clshim diff` can allow for a busy machine. */
#pragma once

#include "tools/analysis/read/logbook.h"

/* Running totals, in nanoseconds. */
struct load {
    /* Of the children that this process has waited for. */
    uint64_t user;
    uint64_t system;
    /* Of all processes. */
    uint64_t machine;
};

struct load load_now(void);
/* Leaves the probes at 0. */
struct cpu_time load_since(struct load start);
/* Times a set piece of work, of about 0.1 ms. A core that another thread or virtual machine shares, or whose
 * clock has dropped, can take twice the CPU time for it, as it does for the application's work. */
uint64_t load_probe(void);
