/* What follows a build that the server had no entry for. */
#pragma once

#include "base/digest.h"

/* Uploads our own entry for the key, unless the remote is off or read-only. Then gives up any lease. */
void upload_entry(struct digest key);
/* Only gives up the lease. */
void upload_abandon(struct digest key);
