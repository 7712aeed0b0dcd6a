/* clBuildProgram, clCompileProgram and clLinkProgram, through the cache. */
#pragma once

#include "base/reasons.h"
#include "program/program.h"
#include "recipe/recipe.h"

/* The arguments of any of the three. */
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

/* Builds or compiles. The caller has released the program's parked kernels. */
cl_int build_program(const cl_icd_dispatch *next, cl_program handle, const struct build_call *call);
cl_program build_link(const cl_icd_dispatch *next, const struct build_call *call, cl_int *status);
/* From now on every build is a bypass, for this constant reason. */
void build_stop_caching(enum reason reason);
