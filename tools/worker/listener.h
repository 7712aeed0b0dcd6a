/* The worker's main loop. It only listens and forks, so it always answers at once. See jobs/worker.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Serves until `application` has exited and all work is done. */
int listener_run(int listener, pid_t application, uint64_t environment_id);
