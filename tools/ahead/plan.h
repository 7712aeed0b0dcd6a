/* Which builds to guess at, and whether guessing pays. It follows one application, from the messages that
 * jobs/guess.h describes. It starts no process and opens no driver. */
#pragma once

#include "base/digest.h"

#include <glib.h>

enum plan_state {
    PLAN_QUEUED,
    PLAN_STARTED,
    PLAN_ASKED, /* the application has got to it */
};

/* It lives as long as the plan. */
struct plan_step {
    uint64_t request; /* see runs_request_of */
    enum plan_state state;
    struct digest entry; /* the key of the entry that has its recipe, before the change */
    struct digest key;   /* what a helper built it under; zeros until then */
    bool is_unused;      /* a helper is building it or has done so, and the application has not asked */
};

/* Zero-initialised to empty. */
struct plan {
    struct buffer miss;   /* the message that the queue was made from */
    struct buffer change; /* see change.h */
    uint64_t target;      /* stands for that message's driver and devices */

    /* Private. */
    GHashTable *steps; /* by request */
    GPtrArray *all;
    GQueue queue;
    size_t right, wrong, unused, replans;
};

/* The body of an earlier run's entry, or an absent span. It does not count as a use. */
struct span plan_read_entry(struct digest key, struct buffer *entry);

/* Takes a message about one of the application's builds. */
void plan_note_build(struct plan *plan, struct span message);
/* How many steps may be started now, with so many helpers at work. */
size_t plan_count_due(const struct plan *plan, size_t helpers);
/* Starts one of them. */
struct plan_step *plan_start(struct plan *plan);

enum plan_result {
    PLAN_FAILED, /* to build, or its helper died */
    PLAN_NEEDLESS,
    PLAN_BUILT,
    PLAN_RETURNED, /* we took the helper away */
};
/* `step` may be NULL, for a helper that failed before its first. */
void plan_finish(struct plan *plan, struct plan_step *step, enum plan_result result, struct digest key);
/* Removes the guesses that nobody took, and frees the plan. */
void plan_end(struct plan *plan);
