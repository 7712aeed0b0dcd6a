/* The handlers for kernels. */
#include "doors/handlers.h"
#include "kernel/arguments.h"
#include "kernel/info.h"
#include "kernel/kernel.h"
#include "memory/order.h"
#include "memory/recycling.h"

cl_kernel handle_clCreateKernel(const cl_icd_dispatch *next, cl_program program, const char *name,
                                cl_int *status)
{
    return kernel_create(next, program, name, status);
}

cl_int handle_clCreateKernelsInProgram(const cl_icd_dispatch *next, cl_program program, cl_uint capacity,
                                       cl_kernel *kernels, cl_uint *count)
{
    return kernel_create_all(next, program, capacity, kernels, count);
}

cl_kernel handle_clCloneKernel(const cl_icd_dispatch *next, cl_kernel kernel, cl_int *status)
{
    return kernel_clone(next, kernel, status);
}

cl_int handle_clRetainKernel(const cl_icd_dispatch *next, cl_kernel kernel)
{
    return kernel_retain(next, kernel);
}

cl_int handle_clReleaseKernel(const cl_icd_dispatch *next, cl_kernel kernel)
{
    return kernel_release(next, kernel);
}

/* We cannot tell a buffer from a number of the same size, and it does no harm to take one for the other. */
__attribute__((noinline)) static cl_int set_possible_buffer(const cl_icd_dispatch *next, cl_kernel kernel,
                                                            cl_uint index, const void *value)
{
    cl_mem buffer;
    memcpy(&buffer, value, sizeof buffer);
    recycling_check_handle(buffer);
    cl_int status = arguments_set(next, kernel, index, sizeof buffer, value);
    if (status == CL_SUCCESS)
        arguments_note_buffer(kernel, index, buffer);
    return status;
}

cl_int handle_clSetKernelArg(const cl_icd_dispatch *next, cl_kernel kernel, cl_uint index, size_t size,
                             const void *value)
{
    if (recycling_has_begun() && size == sizeof(cl_mem) && value)
        return set_possible_buffer(next, kernel, index, value);
    return arguments_set(next, kernel, index, size, value);
}

cl_int handle_clSetKernelArgSVMPointer(const cl_icd_dispatch *next, cl_kernel kernel, cl_uint index,
                                       const void *pointer)
{
    /* Through shared memory, a kernel can wait for the application. */
    order_stop("shared virtual memory");
    cl_int status = next->clSetKernelArgSVMPointer(kernel, index, pointer);
    if (status == CL_SUCCESS)
        arguments_note_pointer(kernel, index, pointer);
    return status;
}

cl_int handle_clSetKernelExecInfo(const cl_icd_dispatch *next, cl_kernel kernel, cl_kernel_exec_info name,
                                  size_t size, const void *value)
{
    kernel_never_park(kernel);
    order_stop("clSetKernelExecInfo");
    return next->clSetKernelExecInfo(kernel, name, size, value);
}

cl_int handle_clGetKernelInfo(const cl_icd_dispatch *next, cl_kernel kernel, cl_kernel_info name,
                              QUERY_PARAMETERS)
{
    return info_kernel(next, kernel, name, QUERY_ARGUMENTS);
}

cl_int handle_clGetKernelArgInfo(const cl_icd_dispatch *next, cl_kernel kernel, cl_uint index,
                                 cl_kernel_arg_info name, QUERY_PARAMETERS)
{
    return info_argument(next, kernel, index, name, QUERY_ARGUMENTS);
}

cl_int handle_clGetKernelWorkGroupInfo(const cl_icd_dispatch *next, cl_kernel kernel, cl_device_id device,
                                       cl_kernel_work_group_info name, QUERY_PARAMETERS)
{
    return info_work_group(next, kernel, device, name, QUERY_ARGUMENTS);
}
