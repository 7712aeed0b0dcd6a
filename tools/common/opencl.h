/* OpenCL for the command, which does not link a loader, so that it also works where there is none. */
#pragma once

#include "driver/calls.h"

#define OPENCL_MAX_PLATFORMS 16
#define OPENCL_MAX_DEVICES 64

/* The system loader's calls (those of driver/calls.h), with the shim switched off; NULL if there is no
 * loader. */
const cl_icd_dispatch *opencl_loader(void);
/* Lists the devices of every platform; returns their number. */
cl_uint opencl_devices(const cl_icd_dispatch *cl, cl_device_id devices[OPENCL_MAX_DEVICES]);
