/* Totals for `clshim stats`. They gather in memory, and a flush adds them to one of a few small files.
 * Nothing here waits for a lock, so an exit from a signal handler cannot hang in it. */
#pragma once

#include "base/reasons.h"

enum counter {
    /* One for each outcome, in the order of enum outcome. */
    COUNTER_HITS,
    COUNTER_MISSES,
    COUNTER_BYPASSES,
    COUNTER_ERRORS,
    /* Times that a compiler ran on source or IL, or for a link: every such build that was not a hit, and
     * every hit that was compiled after all. A build from the application's own binary does not count. */
    COUNTER_COMPILED,
    COUNTER_REMOTE_HITS,
    COUNTER_SAVED_NS,
    COUNTER_KERNELS_RECYCLED,
    COUNTER_BUFFERS_RECYCLED,
    /* Those of the misses, and of the times compiled, that a helper process compiled ahead. */
    COUNTER_BUILT_AHEAD,
    /* Builds that a helper made ahead, and that no application has taken. */
    COUNTER_AHEAD_UNUSED,
    /* Builds of a binary that the application brought. There was nothing to cache, so they are no bypasses.
     */
    COUNTER_OWN_BINARIES,
    /* Add an enum reason to this one, for the bypasses with that reason. */
    COUNTER_BYPASSES_FOR,
    COUNTER_COUNT = COUNTER_BYPASSES_FOR + REASON_COUNT,
};

/* In the files, this and a reason's name make the name of its counter. */
#define COUNTER_BYPASS_PREFIX "bypass."
/* This and an application's name, escaped as in a URL, name its part of COUNTER_SAVED_NS. */
#define COUNTER_SAVED_PREFIX "saved."

struct counters {
    uint64_t values[COUNTER_COUNT];
    /* Lines of "NAME VALUE": applications' counters, and any that another version wrote. A name may come more
     * than once. */
    struct buffer others;
};

void counters_add(enum counter counter, uint64_t amount);
/* Takes back one count, which another process may have made. */
void counters_take_back(enum counter counter);
/* Counts a build under its outcome, and a bypass under its reason too. */
void counters_add_build(enum outcome outcome, enum reason reason);
/* What it cannot write at once stays for the next flush. */
void counters_flush(void);
/* For a forked child, whose parent writes what was counted so far. */
void counters_forget(void);
/* What this process has counted since it began or was forked. */
uint64_t counters_of_process(enum counter counter);

/* The totals of all processes; with `zero` they start again. False if that failed. Free `others`. */
bool counters_read(struct counters *totals, bool zero);
/* For a counter before COUNTER_BYPASSES_FOR: its name in the files and in JSON. */
const char *counters_name(enum counter counter);

/* `clshim run --stats` creates a file that holds this, and names it in SETTINGS_RUN_FILE. Each process of the
 * run maps it and counts there too, so a count is kept however the process ends. */
#define COUNTERS_RUN_MAGIC UINT64_C(0x6e75726d69687363)
struct counters_run {
    uint64_t magic;
    _Atomic uint64_t values[COUNTER_COUNT];
};

/* Call once, before the first count. Does nothing outside such a run. */
void counters_join_run(void);
