/* `clshim doctor --self-test`: shows on the user's own drivers that the shim changes nothing. */
#pragma once

#include "tools/selftest/scenarios.h"

#include <stdbool.h>
#include <stdint.h>

struct selftest_request {
    bool json;
    const char *device;              /* a part of a device's name, or NULL for all */
    const struct scenario *scenario; /* NULL for all */
    uint64_t timeout;                /* for each process, in nanoseconds; 0 to choose one */
};

/* Call it in a process that has not used OpenCL. Returns the exit status. */
int selftest_run(const struct selftest_request *request);
