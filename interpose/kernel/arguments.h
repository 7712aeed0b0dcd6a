/* Which of a kernel's arguments its present owner has set. The values stay with the driver. */
#pragma once

#include "driver/opencl.h"

cl_int arguments_set(const cl_icd_dispatch *next, cl_kernel handle, cl_uint index, size_t size,
                     const void *value);
/* After the driver took a pointer for an argument: SVM, USM or a device address. */
void arguments_note_pointer(cl_kernel handle, cl_uint index, const void *pointer);
