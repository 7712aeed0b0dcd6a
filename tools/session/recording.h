/* What the user asked `clshim trace` to record, and where. */
#pragma once

#include "tools/session/folder.h"

#include <stdint.h>

struct recording {
    struct rank rank;
    const struct folder *folder; /* or NULL, and then */
    const char *relay;           /* a net:// URL */
    uint64_t buffer_size;        /* for each CPU; 0 to choose */
    bool lossless;
    bool warn_of_loss; /* no report will */
};
