/* Looks for an LTTng session daemon without loading LTTng. */
#pragma once

#include <stdbool.h>

/* Whether root's daemon, or this user's, takes applications. Never blocks. */
bool daemon_is_listening(void);
