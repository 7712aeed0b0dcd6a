/* The functions that an application gets by name. */
#include "fake.h"

#include <string.h>

/* No shim can know this one. */
static cl_int get_program_digest(cl_program program, cl_ulong *digest)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    pthread_mutex_lock(&program->lock);
    const struct code *code = program_any_executable(program);
    *digest = code ? code->digest : 0;
    pthread_mutex_unlock(&program->lock);
    return code ? CL_SUCCESS : CL_INVALID_PROGRAM_EXECUTABLE;
}

static cl_int suggest_local_size(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                                 const size_t *offset, const size_t *global, size_t *local)
{
    cl_context context;
    cl_device_id device;
    cl_int status =
        fake_dispatch.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (status == CL_SUCCESS)
        status = fake_dispatch.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    if (status == CL_SUCCESS)
        status = kernel_check(kernel, context, device);
    for (cl_uint i = 0; status == CL_SUCCESS && i < work_dim; i++)
        local[i] = 1;
    return status;
}

void *extension_find(const char *name)
{
    const struct {
        const char *name;
        void *function;
    } extensions[] = {
        {"clSetKernelArgMemPointerINTEL", (void *)fake_dispatch.clSetKernelArgSVMPointer},
        /* Its range counts work-groups, which is the same for groups of one. */
        {"clEnqueueNDCountKernelINTEL", (void *)fake_dispatch.clEnqueueNDRangeKernel},
        {"clGetKernelSuggestedLocalWorkSize", (void *)suggest_local_size},
        {"clGetProgramDigestFAKE", (void *)get_program_digest},
        {"clSetHookFAKE", knobs.hook ? (void *)spy_set_hook : NULL},
    };
    for (size_t i = 0; name && i < sizeof extensions / sizeof *extensions; i++)
        if (!strcmp(name, extensions[i].name))
            return extensions[i].function;
    return NULL;
}
