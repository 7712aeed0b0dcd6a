/* Writes the application's ranges to the trace.
 *
 * A range does not start the shim: the process may yet set its variables, or fork, or never use OpenCL. So
 * what comes before tracing starts waits in memory, and is written then with its age. */
#pragma once

#include "trace/events.h"

#include <stdbool.h>

/* Call after trace_start, and after trace_start_late. */
void ranges_start(void);
bool ranges_are_wanted(void);
void ranges_note(enum trace_range_action action, const char *domain, const char *name, uint64_t id);
