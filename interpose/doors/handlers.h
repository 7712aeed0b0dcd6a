/* One handler for each wrapped function: `handle_clFinish(next, queue)`.
 *
 * A call reaches its handler exactly once, whichever door it came through, and after the shim has started.
 * What a handler calls through `next` never comes back to the shim. */
#pragma once

#include "driver/calls.h"

#define DECLARE_HANDLER(extra, failure, result, name, version, parameters, arguments)                        \
    result handle_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters);
CALLS_HANDLED(DECLARE_HANDLER, )

#define DEFINE_FORWARDER(extra, failure, result, name, version, parameters, arguments)                       \
    static inline result handle_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters)                 \
    {                                                                                                        \
        return next->name arguments;                                                                         \
    }
CALLS_FORWARDED(DEFINE_FORWARDER, )
