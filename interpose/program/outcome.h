/* Tells the log, the counters, the journal and the trace what became of a build. */
#pragma once

#include "program/request.h"

void outcome_announce(const struct request *request, cl_program handle, enum outcome outcome);
