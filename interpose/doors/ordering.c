#include "doors/ordering.h"

#include "queue/command.h"

static void record_user_event(cl_event event, cl_int state)
{
    KEEP_ERRNO;
    if (event && trace_wants(TRACE_EVENT_USER_EVENT))
        trace.user_event(&(struct trace_user_event){event, state});
}

cl_event ordering_clCreateUserEvent(const cl_icd_dispatch *next, cl_context context, cl_int *status)
{
    cl_event event = handle_clCreateUserEvent(next, context, status);
    record_user_event(event, CL_SUBMITTED);
    return event;
}

/* Recorded first, since the commands that wait for it may run, and end, within the call. */
cl_int ordering_clSetUserEventStatus(const cl_icd_dispatch *next, cl_event event, cl_int state)
{
    if (state <= CL_COMPLETE)
        record_user_event(event, state);
    return handle_clSetUserEventStatus(next, event, state);
}

/* Returns `status`. */
static cl_int record_marker(const char *kind, cl_command_queue queue, EVENT_PARAMETERS, cl_int status)
{
    if (status != CL_SUCCESS || !trace_wants(TRACE_EVENT_MARKER))
        return status;
    KEEP_ERRNO;
    uint64_t seq = trace_next_seq();
    command_record_waits(seq, wait_count, waits);
    trace.marker(&(struct trace_marker){seq, kind, queue, event ? *event : NULL});
    return status;
}

cl_int ordering_clEnqueueMarker(const cl_icd_dispatch *next, cl_command_queue queue, cl_event *event)
{
    return record_marker("marker", queue, 0, NULL, event, handle_clEnqueueMarker(next, queue, event));
}

cl_int ordering_clEnqueueWaitForEvents(const cl_icd_dispatch *next, cl_command_queue queue, cl_uint count,
                                       const cl_event *events)
{
    return record_marker("barrier", queue, count, events, NULL,
                         handle_clEnqueueWaitForEvents(next, queue, count, events));
}

cl_int ordering_clEnqueueMarkerWithWaitList(const cl_icd_dispatch *next, cl_command_queue queue,
                                            EVENT_PARAMETERS)
{
    return record_marker("marker", queue, EVENT_ARGUMENTS,
                         handle_clEnqueueMarkerWithWaitList(next, queue, EVENT_ARGUMENTS));
}

cl_int ordering_clEnqueueBarrierWithWaitList(const cl_icd_dispatch *next, cl_command_queue queue,
                                             EVENT_PARAMETERS)
{
    return record_marker("barrier", queue, EVENT_ARGUMENTS,
                         handle_clEnqueueBarrierWithWaitList(next, queue, EVENT_ARGUMENTS));
}
