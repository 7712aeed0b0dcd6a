/* Writes traces in the Trace Event Format, the JSON that Perfetto and chrome://tracing open. */
#pragma once

#include "tools/common/window.h"

#include <stdbool.h>

struct perfetto_view {
    struct window window;
    /* Count from each host's own first event. */
    bool align_hosts;
};

/* Says why, and returns false, if it wrote less than everything. `path` is untouched if there are no events.
 */
bool perfetto_write(const char *folder, const struct perfetto_view *view, const char *path);
