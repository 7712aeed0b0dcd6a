/* Adds the application's calls and ranges to a profile. For a struct playback_visitor, whose context is the
 * profile. */
#pragma once

#include "tools/analysis/read/playback.h"

void host_calls_add(void *context, const struct event *event, struct process *process, struct queue *queue,
                    struct command *command);
void host_calls_add_range(void *context, struct process *process, const struct range *range);
