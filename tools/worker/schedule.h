/* When the worker takes jobs from the queue. One child at a time runs them. */
#pragma once

#include "jobs/worker.h"

#include <sys/types.h>

void schedule_start(uint64_t environment_id);
/* The application has left a job. */
void schedule_note_news(void);
/* The application has ended, or is exiting. */
void schedule_note_exit(pid_t application);
/* Someone waits from now on, or with WAIT_NONE nobody does any more. */
void schedule_set_scope(enum wait_scope scope);
/* Starts a child, with `fork_child(-1)`, for the jobs that are due. False if they have to wait for a slot. */
bool schedule_run(pid_t (*fork_child)(int keep));
/* Tells it that a child has ended; false if that was not its own. */
bool schedule_reap(pid_t child, int status);
/* Whether all is done that can be done now, or is left to another worker. */
bool schedule_is_idle(void);
/* Each session gets an equal share of the processor, whatever its processes' priorities. This moves a child
 * to one of the lowest priority, away from the listener, which has to keep up with the application. */
void schedule_lower_session(void);
