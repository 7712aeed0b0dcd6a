/* Follows one process's wait lists, to tell what may hold a command back. */
#pragma once

#include "tools/analysis/read/event.h"

struct dependencies *dependencies_new(void);
void dependencies_free(struct dependencies *dependencies);
/* Takes every event of the process. Sets `held` in a launch, a transfer or a wait. */
void dependencies_play(struct dependencies *dependencies, struct event *event);
/* How many commands the process numbered that were not among the events. */
uint64_t dependencies_count_absent(const struct dependencies *dependencies);
