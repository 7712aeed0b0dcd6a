/* A compile with a salt goes without the driver's own cache. If the same key's keeps leaving no usable entry,
 * every run would pay for that. So such keys are tried ever more rarely. */
#pragma once

#include "base/digest.h"

/* True if this miss should not try. It then counts towards the next try. */
bool setbacks_defer(struct digest key);
/* Records how a try ended. The worker may yet make good one that left no entry. */
void setbacks_note(struct digest key, bool has_entry);
