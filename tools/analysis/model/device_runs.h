/* Adds the device's times of commands to a profile. For a struct playback_visitor, whose context is the
 * profile. */
#pragma once

#include "tools/analysis/read/playback.h"

void device_runs_add(void *context, const struct command *command, const struct execution *execution);
void device_runs_add_untimed(void *context, const struct command *command);
