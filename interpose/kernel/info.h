/* Queries on a kernel, answered as a new kernel of the source program would. */
#pragma once

#include "driver/opencl.h"

cl_int info_kernel(const cl_icd_dispatch *next, cl_kernel handle, cl_kernel_info name, size_t size,
                   void *value, size_t *size_out);
cl_int info_argument(const cl_icd_dispatch *next, cl_kernel handle, cl_uint index, cl_kernel_arg_info name,
                     size_t size, void *value, size_t *size_out);
cl_int info_work_group(const cl_icd_dispatch *next, cl_kernel handle, cl_device_id device,
                       cl_kernel_work_group_info name, size_t size, void *value, size_t *size_out);
