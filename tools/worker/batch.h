/* Takes jobs from the cache folder's queue, a batch at a time. A child process runs each batch, so that a
 * driver's crash loses one job, and so that whoever waits stays small. */
#pragma once

#include "jobs/worker.h"

#include <glib.h>

/* For `environment_id`: the jobs of any process, as far as they can be done here. */
#define BATCH_ANY_ENVIRONMENT 0

/* Set the first three, and zero the rest. */
struct batch {
    uint64_t environment_id;
    pid_t application; /* one that has ended or is exiting, although its process may still be there */
    enum wait_scope scope;

    GHashTable *tried; /* jobs that may still be in the queue, and are not to be gathered again */
    struct batch_item *items;
    size_t count;
    bool uploads;     /* the jobs' applications had a remote to upload to */
    size_t left_over; /* jobs of other environments that could not be done here */
};

/* Gathers jobs that have one driver and one environment. False if there are none. */
bool batch_gather(struct batch *batch);
/* In the child. */
void batch_run(struct batch *batch);
/* When the child has ended. If it had `crashed`, the job that it had begun is given up. */
void batch_finish(struct batch *batch, bool crashed);
/* Drops what was gathered, and forgets what was tried. */
void batch_reset(struct batch *batch);

/* Also true for a process that has ended, and that its parent has not waited for. */
bool batch_process_has_ended(pid_t process);
