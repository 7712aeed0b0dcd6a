/* Sees every call before the driver takes it: for the call log, and for a hook of the application's. */
#include "fake.h"

#include <errno.h>
#include <stdlib.h>

/* X(function, the place of the argument that names its query, or 0 if it is no query) */
/* clang-format off */
#define CALLS(X) \
    X(clGetPlatformInfo, 1) X(clGetDeviceIDs, 0) X(clGetDeviceInfo, 1) X(clCreateSubDevices, 0) \
    X(clGetDeviceAndHostTimer, 0) X(clGetHostTimer, 0) X(clRetainDevice, 0) X(clReleaseDevice, 0) \
    X(clGetExtensionFunctionAddress, 0) X(clGetExtensionFunctionAddressForPlatform, 0) \
    X(clCreateContext, 0) X(clRetainContext, 0) X(clReleaseContext, 0) X(clGetContextInfo, 1) \
    X(clSetContextDestructorCallback, 0) X(clCreateBuffer, 0) X(clRetainMemObject, 0) \
    X(clReleaseMemObject, 0) X(clGetMemObjectInfo, 1) X(clSetMemObjectDestructorCallback, 0) \
    X(clSVMAlloc, 0) X(clSVMFree, 0) X(clCreateCommandQueue, 0) X(clCreateCommandQueueWithProperties, 0) \
    X(clRetainCommandQueue, 0) X(clReleaseCommandQueue, 0) X(clGetCommandQueueInfo, 1) X(clFinish, 0) \
    X(clFlush, 0) X(clEnqueueNDRangeKernel, 0) X(clEnqueueTask, 0) X(clEnqueueReadBuffer, 0) \
    X(clEnqueueWriteBuffer, 0) X(clEnqueueMarker, 0) X(clWaitForEvents, 0) X(clRetainEvent, 0) \
    X(clReleaseEvent, 0) X(clGetEventInfo, 1) X(clGetEventProfilingInfo, 1) X(clSetEventCallback, 0) \
    X(clCreateProgramWithSource, 0) X(clCreateProgramWithIL, 0) X(clCreateProgramWithBinary, 0) \
    X(clCreateProgramWithBuiltInKernels, 0) X(clRetainProgram, 0) X(clReleaseProgram, 0) \
    X(clSetProgramReleaseCallback, 0) X(clSetProgramSpecializationConstant, 0) X(clGetProgramInfo, 1) \
    X(clGetProgramBuildInfo, 2) X(clBuildProgram, 0) X(clCompileProgram, 0) X(clLinkProgram, 0) \
    X(clUnloadPlatformCompiler, 0) X(clCreateKernel, 0) X(clCreateKernelsInProgram, 0) X(clCloneKernel, 0) \
    X(clRetainKernel, 0) X(clReleaseKernel, 0) X(clGetKernelInfo, 1) X(clGetKernelArgInfo, 2) \
    X(clGetKernelWorkGroupInfo, 2) X(clGetKernelSubGroupInfo, 2) X(clSetKernelArg, 0) \
    X(clSetKernelArgSVMPointer, 0) X(clSetKernelExecInfo, 0)
/* clang-format on */

/* Every argument of these functions is passed as one word, and none has more than nine. */
typedef uintptr_t word;
typedef word any_function(word, word, word, word, word, word, word, word, word);

static cl_icd_dispatch real;
static _Atomic(spy_hook *) hook;

void spy_set_hook(spy_hook *function)
{
    hook = function;
}

static void see(const char *function, cl_uint query)
{
    spy_hook *current = hook;
    if (current)
        current();
    FILE *file = knobs.call_log ? fopen(knobs.call_log, "ace") : NULL;
    if (file) {
        fprintf(file, "%s %s %u\n", program_invocation_short_name, function, query);
        fclose(file);
    }
}

#define DEFINE(name, place)                                                                                  \
    static word spy_##name(word a, word b, word c, word d, word e, word f, word g, word h, word i)           \
    {                                                                                                        \
        see(#name, (const word[]){0, b, c}[place]);                                                          \
        return ((any_function *)(void *)real.name)(a, b, c, d, e, f, g, h, i);                               \
    }
CALLS(DEFINE)

#define INSTALL(name, place) table->name = (void *)spy_##name;

/* An entry point that is missing from the list is left NULL, so that no call can go unseen. */
void spy_install(cl_icd_dispatch *table)
{
    real = *table;
    *table = (cl_icd_dispatch){0};
    CALLS(INSTALL)
}
