/* Builds one recorded recipe for the devices that are present. */
#pragma once

#include "base/bytes.h"

/* Counts of recipe and device pairs. */
struct warming {
    unsigned built;
    unsigned present;
    unsigned failed;
    char why[160]; /* the last failure */
};

/* Call it in a process of its own that has not used OpenCL, and then only for entries with the same
 * variables: the first call sets them, and drivers read them once. It changes directory, and puts what is to
 * be uploaded in the outbox. `used` is when an application last used the recipe. `only` is a part of a
 * device's name, or NULL for all. */
void warming_run(struct span entry, uint64_t used, const char *only, struct warming *result);
