/* Named totals, for `clshim stats`. They gather in memory, and a flush adds them to one of a few small files.
 */
#pragma once

#include "base/bytes.h"

#define COUNTERS_MAX 64
#define COUNTER_NAME_SIZE 40
/* A bypass is also counted under this prefix and its reason. */
#define COUNTER_BYPASS_PREFIX "bypass."

struct counters {
    size_t count;
    struct counter {
        char name[COUNTER_NAME_SIZE];
        uint64_t value;
    } items[COUNTERS_MAX];
};

void counters_add(const char *name, uint64_t amount);
/* Never waits: what it cannot write stays for the next flush. */
void counters_flush(void);
/* For a forked child, whose parent reports what was counted so far. */
void counters_forget(void);

/* The totals of all processes; with `zero` they start again. False if that failed. */
bool counters_read(struct counters *totals, bool zero);
uint64_t counters_value(const struct counters *totals, const char *name);
