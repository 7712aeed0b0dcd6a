/* The OpenCL headers, with every version's entry points. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>

typedef void(CL_CALLBACK *driver_notify)(cl_program program, void *user_data);

/* Reports a status through an optional out-parameter. */
static inline void driver_set_status(cl_int *out, cl_int status)
{
    if (out)
        *out = status;
}
