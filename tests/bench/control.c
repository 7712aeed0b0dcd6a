/* The least that recording a launch costs: a preload with two clock reads and a tracepoint of one field. */
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "tests/bench/control.h"

#include "base/clock.h"
#include "driver/opencl.h"

#include <dlfcn.h>

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    static cl_api_clEnqueueNDRangeKernel next;
    static uint64_t payload[CONTROL_BYTES / sizeof(uint64_t)];
    if (!next)
        next = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    uint64_t called = clock_now();
    cl_int status = next(queue, kernel, work_dim, offset, global, local, wait_count, waits, event);
    payload[0] = clock_now() - called;
    tracepoint(clshim_control, launch, (const uint8_t *)payload);
    return status;
}
