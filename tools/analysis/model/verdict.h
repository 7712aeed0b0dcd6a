/* Says in one sentence what bounds a run, and where to look. docs/reports.md gives the rules. */
#pragma once

#include "tools/analysis/model/profile.h"

/* The report's `verdict`, from the profile and the rest of its report. */
json_t *verdict_of(const struct profile *profile, const json_t *report);
