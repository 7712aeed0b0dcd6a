/* What one rule has found: the count, the time and the evidence from which a finding is made. */
#pragma once

#include "tools/analysis/model/tally.h"

struct evidence {
    double ns;
    char *text;
};

struct charge {
    uint64_t count;
    /* Spent in this run, and avoidable. */
    double ns;
    /* Counts towards the threshold, but cannot be claimed as avoidable. */
    double related_ns;
    struct tally calls;
    GArray *evidence;
    char *message;
};

struct charge charge_new(void);
void charge_free(struct charge *charge);
/* Adds a line of evidence, with the calls that it is about. `calls` may be NULL. */
void charge_add(struct charge *charge, const struct tally *calls, uint64_t count, double ns,
                const char *format, ...) __attribute__((format(printf, 5, 6)));
