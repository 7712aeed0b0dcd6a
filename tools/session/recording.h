/* What the user asked `clshim trace` to record, and where. */
#pragma once

#include "tools/session/folder.h"

#include <glib.h>
#include <stdint.h>

struct recording {
    struct rank rank;
    const struct folder *folder; /* or NULL, and then */
    const char *relay;           /* a net:// URL */
    uint64_t buffer_size;        /* for each CPU; 0 to choose */
    uint64_t max_size;           /* of the folder */
    uint64_t duration_ns;        /* from an application's first call; 0 for no limit */
    const GArray *service;       /* the processes of one that already runs, or NULL */
    bool lossless;
    bool warn_of_loss; /* no report will */
};
