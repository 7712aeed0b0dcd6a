/* A process that already runs with the provider loaded, and those of its descendants that have it too. */
#pragma once

#include "tools/session/sessiond.h"

#include <glib.h>
#include <stdint.h>

/* Their IDs, as pid_t, and sets LTTNG_HOME to where they look for a daemon. NULL if there are none, with a
 * message that says how to start one. */
GArray *service_find(pid_t pid);
/* Adds them to a session once they have found its daemon. Returns how many it added, and prints why if none.
 */
unsigned service_track(const GArray *pids, const struct sessiond *daemon, const char *session);
/* Returns when the process has ended, after `duration_ns` unless that is 0, or at a signal such as Ctrl-C. */
void service_wait(pid_t pid, uint64_t duration_ns);
