/* What an unknown driver may use for compiling beside the libraries that it links: libraries that it opens,
 * and programs that it runs. */
#pragma once

#include "driver/libraries.h"

/* What the process has done so far that leaves no library behind. */
struct unlisted_count {
    uint64_t unloaded;
    int64_t child_faults; /* the page faults of children that were waited for; -1 if unknown */
};

/* A digest of the libraries that were loaded after the driver, and are not among its files. */
uint64_t unlisted_digest(const struct libraries *files);
struct unlisted_count unlisted_count(void);
/* Whether a program may have run since then, or a library have come and gone. */
bool unlisted_came_and_went(struct unlisted_count since);
