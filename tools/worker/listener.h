/* The worker's main loop. It only listens and forks, so it always answers at once. See jobs/worker.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Serves until `application` has exited and all work is done. `guess` runs in a child: it gets the details of
 * each WORKER_AHEAD as a packet on a socket, and returns soon after that is closed. */
int listener_run(int listener, pid_t application, uint64_t environment_id, void (*guess)(int messages));
