/* The commands and waits that had not ended when their process, or the recording, did. */
#pragma once

#include "tools/analysis/model/operation.h"
#include "tools/analysis/read/playback.h"
#include "tools/common/window.h"

struct unfinished {
    /* A variant or a kind of transfer; NULL for a wait. */
    const struct operation *command;
    /* Interned. */
    const char *wait;
    struct origin *origin;
    int64_t begin;
    int32_t pid;
    /* How many more commands are behind it in its queue. */
    uint32_t behind;
    bool user_event;
    /* A thread was waiting for it, or is in it. */
    bool awaited;
    /* Its process then did nothing else until the recording ended. */
    bool hung;
};

/* One process's. Zero-initialised, it is empty. */
struct unfinished_history {
    /* Each thread's latest call that may wait. */
    GHashTable *waits;
    GList *commands;
    /* Whether a command that has ended got no device times. */
    bool skips_times;
};

/* Takes every call of the process. */
void unfinished_follow_waits(struct unfinished_history *history, const struct event *event,
                             struct queue *queue, struct origin *origin);
/* At the end: a queue's first command that is not known to have ended. */
void unfinished_add_command(struct unfinished_history *history, struct unfinished command,
                            struct queue *queue);
/* Moves what the process left unfinished to `all`, and returns for how long it hung. `silence` begins at its
 * last sign of life, and ends with the process or the report. */
int64_t unfinished_end_process(GArray *all, struct unfinished_history *history,
                               const struct playback_totals *totals, int32_t pid, struct window silence);
/* The report's `unfinished`: what hung first, and commands before waits. Sorts the array. */
json_t *unfinished_describe(GArray *all, int64_t zero);
