/* The words that the shim gives for a miss or a bypass, explained. docs/caching.md lists them. */
#pragma once

#include "base/bytes.h"

/* NULL for a word that this release does not know. */
const char *reasons_meaning(struct span reason);
