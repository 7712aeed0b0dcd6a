/* What a reader must know to trust a report's figures. */
#pragma once

#include "tools/analysis/model/profile.h"

/* The report's `notes`: texts, beginning with what was not recorded. */
json_t *notes_of(const struct profile *profile);
