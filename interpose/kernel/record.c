#include "kernel/record.h"

#include <stdlib.h>

struct handle_map kernel_records;

/* The records go first: the driver may free the program with its last kernel, and reuse the address. A
 * stand-in's hold on the program goes last, as the driver's own would. */
cl_int record_destroy(struct kernel *kernel)
{
    const cl_icd_dispatch *next = kernel->next;
    cl_kernel handle = kernel->handle;
    struct standin *standin = kernel->standin;
    handle_map_remove(&kernel_records, handle);
    program_remove_kernel(kernel->program);
    free(kernel->argument_answers);
    free(kernel);
    cl_int status = next->clReleaseKernel(handle);
    standin_remove_kernel(standin);
    return status;
}

struct kernel *record_add(const cl_icd_dispatch *next, cl_kernel handle, struct program *program,
                          struct standin *standin, const char *name)
{
    cl_uint count;
    if (next->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL) != CL_SUCCESS)
        return NULL;
    struct kernel *kernel = calloc(1, sizeof *kernel + count * sizeof *kernel->arguments);
    struct program_family *family = kernel ? program_add_kernel(program, name) : NULL;
    if (!family || !handle_map_add(&kernel_records, handle, kernel)) {
        if (family)
            program_remove_kernel(program);
        free(kernel);
        return NULL;
    }
    *kernel = (struct kernel){
        .handle = handle,
        .next = next,
        .references = 1,
        .use = 1,
        .argument_count = count,
        .family = family,
        .carrier = program_carrier(program),
        .bucket = record_bucket(program->handle, name),
        .program_handle = program->handle,
        .program = program,
        .generation = program_generation(program),
        .quirks = program_quirks(program),
        .standin = standin_add_kernel(standin),
        .recorded = standin ? answers_find_kernel(&standin->answers, name) : NULL,
    };
    return kernel;
}

cl_kernel record_twin(const struct kernel *kernel, bool with_local)
{
    cl_program program = kernel->standin ? kernel->standin->handle : kernel->program_handle;
    cl_kernel twin = kernel->next->clCreateKernel(program, kernel->family->name, NULL);
    for (cl_uint i = 0; twin && with_local && i < kernel->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (record_is_null(argument) && argument->use == kernel->use)
            kernel->next->clSetKernelArg(twin, i, argument->size, NULL);
    }
    return twin;
}
