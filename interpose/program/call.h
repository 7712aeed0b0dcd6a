/* One call to clBuildProgram, clCompileProgram or clLinkProgram, as the application made it. */
#pragma once

#include "driver/opencl.h"
#include "recipe/recipe.h"

struct build_call {
    enum recipe_step step;
    cl_context context; /* for a link */
    cl_uint device_count;
    const cl_device_id *devices;
    const char *options;
    cl_uint part_count;
    const cl_program *parts; /* embedded headers, or a link's inputs */
    const char **header_names;
    driver_notify notify;
    void *user_data;
};

/* Gives a build or a compile to the driver. */
static inline cl_int call_forward(const cl_icd_dispatch *next, cl_program handle,
                                  const struct build_call *call)
{
    if (call->step == STEP_BUILD)
        return next->clBuildProgram(handle, call->device_count, call->devices, call->options, call->notify,
                                    call->user_data);
    return next->clCompileProgram(handle, call->device_count, call->devices, call->options, call->part_count,
                                  call->parts, call->header_names, call->notify, call->user_data);
}
