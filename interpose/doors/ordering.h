/* Records user events, markers and barriers. These stand in for the handlers only on a door's detour, so they
 * cost nothing while no session listens. */
#pragma once

#include "doors/handlers.h"

cl_event ordering_clCreateUserEvent(const cl_icd_dispatch *next, cl_context context, cl_int *status);
cl_int ordering_clSetUserEventStatus(const cl_icd_dispatch *next, cl_event event, cl_int state);
cl_int ordering_clEnqueueMarker(const cl_icd_dispatch *next, cl_command_queue queue, cl_event *event);
cl_int ordering_clEnqueueWaitForEvents(const cl_icd_dispatch *next, cl_command_queue queue, cl_uint count,
                                       const cl_event *events);
cl_int ordering_clEnqueueMarkerWithWaitList(const cl_icd_dispatch *next, cl_command_queue queue,
                                            EVENT_PARAMETERS);
cl_int ordering_clEnqueueBarrierWithWaitList(const cl_icd_dispatch *next, cl_command_queue queue,
                                             EVENT_PARAMETERS);

/* The function above for an OpenCL function's name, or else its handler. */
/* clang-format off */
#define ORDERING_IF(name, one, otherwise) \
    __builtin_choose_expr(offsetof(cl_icd_dispatch, name) == offsetof(cl_icd_dispatch, one), ordering_##one, otherwise)
#define ORDERING_OR_HANDLER(name) \
    ORDERING_IF(name, clCreateUserEvent, \
    ORDERING_IF(name, clSetUserEventStatus, \
    ORDERING_IF(name, clEnqueueMarker, \
    ORDERING_IF(name, clEnqueueWaitForEvents, \
    ORDERING_IF(name, clEnqueueMarkerWithWaitList, \
    ORDERING_IF(name, clEnqueueBarrierWithWaitList, handle_##name))))))
/* clang-format on */
