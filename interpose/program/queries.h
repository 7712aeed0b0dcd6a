/* Queries on a program, answered as if its source had been built. */
#pragma once

#include "program/program.h"

/* For CL_PROGRAM_REFERENCE_COUNT the caller has released the program's parked kernels. */
cl_int queries_program(const cl_icd_dispatch *next, cl_program handle, cl_program_info name, size_t size,
                       void *value, size_t *size_out);
cl_int queries_build(const cl_icd_dispatch *next, cl_program handle, cl_device_id device,
                     cl_program_build_info name, size_t size, void *value, size_t *size_out);
cl_int queries_context(const cl_icd_dispatch *next, cl_context context, cl_context_info name, size_t size,
                       void *value, size_t *size_out);
