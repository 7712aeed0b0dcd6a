/* Plays the traces under a folder into a profile. */
#pragma once

#include "tools/analysis/model/profile.h"

/* Says why, and returns NULL, if there are no events. The caller passes `totals` to playback_conclude.
 * `window` may be NULL. */
struct profile *profiler_read(const char *folder, const struct window *window);
