/* All the traces under a folder, at any depth: one session's, each rank's, or what lttng-relayd collected. */
#pragma once

#include "tools/analysis/read/ctf.h"
#include "tools/analysis/read/logbook.h"

#include <jansson.h>

struct traces {
    /* For each trace, an array of the folders that hold its parts. */
    GPtrArray *all;
    /* Texts: what could not be searched or read. Readers of the traces add theirs. */
    GPtrArray *problems;
    /* The report's keys "missing", "cpu" and "ended", from the logbooks that `clshim trace` left. */
    json_t *recording;
    /* The sum of those logbooks. */
    struct logbook logbook;
};

/* Says why, and returns false, if `folder` is no folder. Otherwise the result is to be freed. */
bool traces_find(struct traces *traces, const char *folder);
void traces_free(struct traces *traces);
