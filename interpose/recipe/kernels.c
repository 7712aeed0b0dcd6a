#include "recipe/kernels.h"

static bool create_all(struct buffer *kernels, const cl_icd_dispatch *next, cl_program program)
{
    cl_uint count = 0;
    size_t listed = 1;
    /* To Mesa 25 a program without kernels is no executable. */
    if (next->clCreateKernelsInProgram(program, 0, NULL, &count) != CL_SUCCESS)
        return next->clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof listed, &listed, NULL) ==
                   CL_SUCCESS &&
               !listed;
    cl_kernel *room = (cl_kernel *)buffer_extend(kernels, count * sizeof *room);
    if (room && (!count || next->clCreateKernelsInProgram(program, count, room, NULL) == CL_SUCCESS))
        return true;
    buffer_truncate(kernels, 0);
    return false;
}

bool kernels_create(struct buffer *kernels, cl_program program, const struct targets *targets)
{
    return targets->backend->create_kernels ? targets->backend->create_kernels(kernels, program, targets)
                                            : create_all(kernels, targets->next, program);
}

void kernels_release(struct buffer *kernels, const cl_icd_dispatch *next)
{
    for (size_t i = 0; i < kernels->size / sizeof(cl_kernel); i++)
        next->clReleaseKernel(((cl_kernel *)kernels->data)[i]);
    buffer_free(kernels);
}
