/* One LTTng session, which records an application and its descendants, and nobody else.
 *
 * A process of its own keeps the session, in another process group, and ends it when this process says so or
 * dies. So not even SIGKILL leaves a session or a daemon behind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct recording {
    const char *label;       /* the start of the session's name */
    const char *folder;      /* absolute; or NULL, and then */
    const char *relay;       /* a net:// URL */
    uint64_t buffer_size;    /* for each CPU; 0 to choose */
    unsigned recorders_here; /* that share this host's memory */
    bool lossless;
    bool warn_of_loss; /* no report will */
};

struct recorder {
    pid_t pid;
    int line;
};

/* Returns when the session runs, and sets the variables that lead an application to it. Prints why it fails.
 */
bool recorder_start(struct recorder *recorder, const struct recording *recording);
/* Returns when the trace is written: how many processes came to be recorded, or -1 if that is not known. */
int recorder_finish(struct recorder *recorder);
