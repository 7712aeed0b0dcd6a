/* What the shim does before it loads LTTng: looks for a session daemon, and reports to `clshim trace`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether root's daemon, or this user's, takes applications. Never blocks. */
bool daemon_is_listening(void);

/* Each `clshim trace` around a process adds its recorder's socket to this list, after a colon. */
#define DAEMON_RECORDER_VARIABLE "CLSHIM_TRACE_RECORDER"

/* A recorder keeps its socket's modification time in the future: it promises to act again by then. */

/* A process connects to a recorder, and sends one of these as a byte, followed by its LTTNG_HOME. */
enum daemon_news {
    /* Only this is answered, with an int32_t: what daemon_join_recording returns. */
    DAEMON_JOINING,
    /* LTTng is loaded and has its buffers, so the next process may have its turn. */
    DAEMON_REGISTERED,
    /* The others say why the process is not recorded after all. */
    DAEMON_NO_PROVIDER,
    DAEMON_NOT_REGISTERED,
    DAEMON_FORKED,
};

/* Under `clshim trace`, has this process added to each session around it, and waits for that. Returns the
 * process ID for its events: the one that the recorder sees, since every PID namespace has a process 1.
 * Returns 0 if the session daemon is stuck, so that loading LTTng would only mean another wait. */
int32_t daemon_join_recording(void);
/* Does nothing outside `clshim trace`. */
void daemon_tell(enum daemon_news news);
