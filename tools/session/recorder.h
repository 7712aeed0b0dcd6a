/* One LTTng session, which records an application and its descendants, and nobody else.
 *
 * A process of its own keeps the session, in another process group, and ends it when this process says so or
 * dies. So not even SIGKILL leaves a session or a daemon behind. */
#pragma once

#include "tools/analysis/read/logbook.h"
#include "tools/session/recording.h"

#include <sys/types.h>

struct recorder {
    pid_t pid;
    int line;
};

struct recorder_result {
    struct cpu_time cpu;
    struct ending ended;
};

/* Returns when the session runs, and sets the variables that lead an application to it. Prints why it fails.
 */
bool recorder_start(struct recorder *recorder, const struct recording *recording);
/* Returns when the trace is written: how many processes came to be recorded, or -1 if that is not known. */
int recorder_finish(struct recorder *recorder, struct recorder_result result);
