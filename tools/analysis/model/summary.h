/* A profile as the report's JSON document. docs/reports.md describes its keys, which are never removed. */
#pragma once

#include "tools/analysis/model/profile.h"

#include <jansson.h>

/* Its `kernels` are in the order of the profile's. */
json_t *summary_of(const struct profile *profile, const char *folder);
