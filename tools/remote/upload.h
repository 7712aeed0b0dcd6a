/* What follows a build that the server had no entry for. */
#pragma once

#include "base/digest.h"

/* If it was `built`, uploads our own entry for the key, where that is allowed. Then gives up any lease. */
void upload_conclude(struct digest key, bool built);
