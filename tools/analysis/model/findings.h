/* Judges a profile: what wastes time, how much, and what to change. docs/reports.md lists the findings. */
#pragma once

#include "tools/analysis/model/profile.h"

#include <jansson.h>

/* The report's `findings`: the most time at stake first. */
json_t *findings_of(const struct profile *profile);
