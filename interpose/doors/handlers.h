/* One handler for each wrapped function: `entry_clFinish(next, queue)`.
 *
 * A call reaches its handler exactly once, whichever door it came through, and after the shim has started.
 * What a handler calls through `next` never comes back to the shim. */
#pragma once

#include "driver/calls.h"

#define DECLARE_HANDLER(extra, result, name, version, parameters, arguments)                                 \
    result entry_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters);
CALLS_WRAPPED(DECLARE_HANDLER, )
