/* What the shim does before it loads LTTng: looks for a session daemon, and reports to `clshim trace`. */
#pragma once

#include <stdbool.h>

/* Whether root's daemon, or this user's, takes applications. Never blocks. */
bool daemon_is_listening(void);

/* `clshim trace` names its socket in this variable. The one message is a process ID, as an int32_t. */
#define DAEMON_RECORDER_VARIABLE "CLSHIM_TRACE_RECORDER"
#define DAEMON_RECORDER_PATIENCE_MS 5000

/* Under `clshim trace`, has this process added to its session, and waits for that. */
void daemon_join_recording(void);
