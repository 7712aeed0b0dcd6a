/* One handler for each wrapped function: `handle_clFinish(next, queue)`.
 *
 * A call reaches its handler exactly once, whichever door it came through, and after the shim has started.
 * What a handler calls through `next` never comes back to the shim. */
#pragma once

#include "driver/calls.h"

#define DECLARE_HANDLER(extra, result, name, version, parameters, arguments)                                 \
    result handle_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters);
CALLS_WRAPPED(DECLARE_HANDLER, )
