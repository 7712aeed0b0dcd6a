/* The worker's jobs, and when each is due. One child at a time runs them, so that a driver's crash loses one
 * job and the worker itself stays small while it waits. */
#pragma once

#include "tools/worker/jobs.h"

#include <sys/types.h>

/* Adds a job, or a shape to the key's job. */
void schedule_add(const struct worker_message *message);
/* Starts a child, with `fork_child(-1)`, for the jobs that are due. With `hurry`, those with news are due at
 * once; once the application has `exited`, all are. False if they have to wait for a slot. */
bool schedule_run(bool hurry, bool exited, pid_t (*fork_child)(int keep));
/* Tells it that a child has ended; false if that was not its own. */
bool schedule_reap(pid_t child);
/* Whether a job is running or has news. */
bool schedule_is_busy(void);
bool schedule_is_empty(void);
