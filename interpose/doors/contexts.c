/* The handlers for contexts. */
#include "backends/nvidia.h"
#include "doors/handlers.h"
#include "program/queries.h"

cl_context handle_clCreateContext(const cl_icd_dispatch *next, const cl_context_properties *properties,
                                  cl_uint count, const cl_device_id *devices, driver_complaint notify,
                                  void *user_data, cl_int *status)
{
    struct start_up start_up = start_up_begin(next, properties, count && devices ? devices[0] : NULL);
    cl_context context = next->clCreateContext(properties, count, devices, notify, user_data, status);
    start_up_end(&start_up);
    return context;
}

cl_context handle_clCreateContextFromType(const cl_icd_dispatch *next,
                                          const cl_context_properties *properties, cl_device_type type,
                                          driver_complaint notify, void *user_data, cl_int *status)
{
    struct start_up start_up = start_up_begin(next, properties, NULL);
    cl_context context = next->clCreateContextFromType(properties, type, notify, user_data, status);
    start_up_end(&start_up);
    return context;
}

cl_int handle_clGetContextInfo(const cl_icd_dispatch *next, cl_context context, cl_context_info name,
                               QUERY_PARAMETERS)
{
    return queries_context(next, context, name, QUERY_ARGUMENTS);
}
