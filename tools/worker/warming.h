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

/* Call it in a process of its own that has not used OpenCL: it sets the recorded variables, which drivers
 * read only once, and changes directory. `only` is a part of a device's name, or NULL for all. */
void warming_run(struct span entry, const char *only, struct warming *result);
