#include "tools/common/opencl.h"

#include <dlfcn.h>
#include <stdlib.h>

const cl_icd_dispatch *opencl_loader(void)
{
    static cl_icd_dispatch table;
    /* The user's shell may preload the shim, or name it as a layer. */
    setenv("CLSHIM_DISABLE", "1", 1);
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && calls_load(&table, library) ? &table : NULL;
}

cl_uint opencl_devices(const cl_icd_dispatch *cl, cl_device_id devices[OPENCL_MAX_DEVICES])
{
    cl_platform_id platforms[OPENCL_MAX_PLATFORMS];
    cl_uint platform_count, total = 0;
    if (cl->clGetPlatformIDs(OPENCL_MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (cl_uint i = 0; i < platform_count && i < OPENCL_MAX_PLATFORMS && total < OPENCL_MAX_DEVICES; i++) {
        cl_uint room = OPENCL_MAX_DEVICES - total, count;
        if (cl->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + total, &count) == CL_SUCCESS)
            total += count < room ? count : room;
    }
    return total;
}
