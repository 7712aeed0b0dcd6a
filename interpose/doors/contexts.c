/* The handlers for contexts. */
#include "backends/nvidia.h"
#include "doors/handlers.h"
#include "memory/order.h"
#include "memory/recycling.h"
#include "program/queries.h"

cl_context handle_clCreateContext(const cl_icd_dispatch *next, const cl_context_properties *properties,
                                  cl_uint count, const cl_device_id *devices, driver_complaint notify,
                                  void *user_data, cl_int *status)
{
    struct start_up start_up = start_up_begin(next, properties, count && devices ? devices[0] : NULL);
    cl_context context = next->clCreateContext(properties, count, devices, notify, user_data, status);
    start_up_end(&start_up);
    return recycling_add_context(next, context, properties, count, devices);
}

cl_context handle_clCreateContextFromType(const cl_icd_dispatch *next,
                                          const cl_context_properties *properties, cl_device_type type,
                                          driver_complaint notify, void *user_data, cl_int *status)
{
    struct start_up start_up = start_up_begin(next, properties, NULL);
    cl_context context = next->clCreateContextFromType(properties, type, notify, user_data, status);
    start_up_end(&start_up);
    return recycling_add_context(next, context, properties, 0, NULL);
}

cl_int handle_clRetainContext(const cl_icd_dispatch *next, cl_context context)
{
    cl_int status = next->clRetainContext(context);
    if (status == CL_SUCCESS)
        order_retain(context);
    return status;
}

cl_int handle_clReleaseContext(const cl_icd_dispatch *next, cl_context context)
{
    order_release(context);
    return next->clReleaseContext(context);
}

cl_int handle_clSetContextDestructorCallback(const cl_icd_dispatch *next, cl_context context,
                                             driver_context_gone notify, void *user_data)
{
    order_settle(context);
    return next->clSetContextDestructorCallback(context, notify, user_data);
}

cl_int handle_clGetContextInfo(const cl_icd_dispatch *next, cl_context context, cl_context_info name,
                               QUERY_PARAMETERS)
{
    if (name == CL_CONTEXT_REFERENCE_COUNT && recycling_has_begun())
        order_settle(context);
    return queries_context(next, context, name, QUERY_ARGUMENTS);
}
