/* One handler for each wrapped function: `handle_clFinish(next, queue)`.
 *
 * A call reaches its handler exactly once, whichever door it came through, and after the shim has started.
 * What a handler calls through `next` never comes back to the shim. */
#pragma once

#include "driver/calls.h"
#include "kernel/arguments.h"
#include "queue/command.h"

#define INLINE_HANDLER static inline __attribute__((always_inline))

/* The two most frequent calls are compiled into each door, so that their usual way is straight to the driver.
 */
INLINE_HANDLER cl_int handle_clSetKernelArg(const cl_icd_dispatch *next, cl_kernel kernel, cl_uint index,
                                            size_t size, const void *value)
{
    if (!trace_wants(TRACE_EVENT_LAUNCH) && arguments_set_is_routine(kernel, index, size, value))
        return next->clSetKernelArg(kernel, index, size, value);
    return arguments_set(kernel, index, size, value, next);
}

cl_int handle_any_launch(const cl_icd_dispatch *next, cl_command_queue queue, cl_kernel kernel,
                         cl_uint work_dim, const size_t *offset, const size_t *global, const size_t *local,
                         EVENT_PARAMETERS);

INLINE_HANDLER cl_int handle_clEnqueueNDRangeKernel(const cl_icd_dispatch *next, cl_command_queue queue,
                                                    cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                                                    const size_t *global, const size_t *local,
                                                    EVENT_PARAMETERS)
{
    if (!command_launches_are_watched() && kernel_launch_is_routine(kernel, work_dim, offset, global, local))
        return next->clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local, EVENT_ARGUMENTS);
    return handle_any_launch(next, queue, kernel, work_dim, offset, global, local, EVENT_ARGUMENTS);
}

#define DECLARE_HANDLER(extra, failure, result, name, version, parameters, arguments)                        \
    result handle_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters);
CALLS_HANDLED(DECLARE_HANDLER, )

#define DEFINE_FORWARDER(extra, failure, result, name, version, parameters, arguments)                       \
    INLINE_HANDLER result handle_##name(const cl_icd_dispatch *next, CALLS_UNWRAP parameters)                \
    {                                                                                                        \
        return next->name arguments;                                                                         \
    }
CALLS_FORWARDED(DEFINE_FORWARDER, )
