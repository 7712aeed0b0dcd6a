/* Sets up a new session's buffers and events, and starts it, with no process in it yet. */
#pragma once

#include "tools/session/recording.h"
#include "tools/session/sessiond.h"

/* Returns the size of all its buffers together, or 0 with a message printed. */
uint64_t channel_start(const struct sessiond *daemon, const char *session, const struct recording *recording);
