/* clBuildProgram, clCompileProgram and clLinkProgram, through the cache. */
#pragma once

#include "program/call.h"

/* `handle` gives the program to build or compile, or receives the one that a link makes. The caller has
 * released the program's parked kernels. */
cl_int build_run(const cl_icd_dispatch *next, const struct build_call *call, cl_program *handle);
