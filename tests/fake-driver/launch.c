/* Arguments, and what a launch makes of them. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix_number(uint64_t digest, uint64_t number)
{
    digest = (digest ^ number) * 0x9e3779b97f4a7c15;
    return digest ^ (digest >> 32);
}

static bool takes_memory(const struct parameter *parameter)
{
    return parameter->space == CL_KERNEL_ARG_ADDRESS_GLOBAL ||
           parameter->space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
}

void argument_assign(struct argument *argument, struct argument value)
{
    cl_mem replaced = argument->buffer;
    *argument = value;
    if (knobs.pin_buffers && value.buffer)
        object_hold(value.buffer);
    if (knobs.pin_buffers && replaced)
        object_drop(replaced);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (index >= kernel->function->parameter_count)
        return CL_INVALID_ARG_INDEX;
    const struct parameter *parameter = &kernel->function->parameters[index];
    struct argument argument = {.is_set = true};
    if (parameter->space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
        if (value || !size)
            return value ? CL_INVALID_ARG_VALUE : CL_INVALID_ARG_SIZE;
        argument.value = size;
    } else if (takes_memory(parameter)) {
        if (size != sizeof(cl_mem))
            return CL_INVALID_ARG_SIZE;
        if (value)
            memcpy(&argument.buffer, value, size);
        if (argument.buffer && (!object_is(argument.buffer, KIND_BUFFER) ||
                                argument.buffer->context != kernel->program->context))
            return CL_INVALID_MEM_OBJECT;
    } else {
        if (!value || size != parameter->size)
            return value ? CL_INVALID_ARG_SIZE : CL_INVALID_ARG_VALUE;
        argument.value = mix(1, value, size);
    }
    argument_assign(&kernel->arguments[index], argument);
    return CL_SUCCESS;
}

static cl_int set_shared_argument(cl_kernel kernel, cl_uint index, const void *pointer)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (index >= kernel->function->parameter_count)
        return CL_INVALID_ARG_INDEX;
    if (!takes_memory(&kernel->function->parameters[index]))
        return CL_INVALID_ARG_VALUE;
    argument_assign(&kernel->arguments[index], (struct argument){.is_set = true, .shared = (void *)pointer});
    return CL_SUCCESS;
}

static cl_int set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (name != CL_KERNEL_EXEC_INFO_SVM_PTRS || !value || size % sizeof(void *))
        return CL_INVALID_VALUE;
    kernel->exec_info = size;
    return CL_SUCCESS;
}

cl_ulong kernel_local_size(cl_kernel kernel)
{
    cl_ulong size = 0;
    for (cl_uint i = 0; i < kernel->function->parameter_count; i++)
        if (kernel->function->parameters[i].space == CL_KERNEL_ARG_ADDRESS_LOCAL)
            size += kernel->arguments[i].value;
    return size;
}

cl_int kernel_check(cl_kernel kernel, cl_context context, cl_device_id device)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    /* The specification gives errors no order. This one is first. */
    for (cl_uint i = 0; i < kernel->function->parameter_count; i++)
        if (!kernel->arguments[i].is_set)
            return CL_INVALID_KERNEL_ARGS;
    if (kernel->program->context != context)
        return CL_INVALID_CONTEXT;
    int place = devices_find(&kernel->program->devices, device);
    return place >= 0 && program_executable(kernel->program, place) ? CL_SUCCESS
                                                                    : CL_INVALID_PROGRAM_EXECUTABLE;
}

static cl_int check_range(cl_kernel kernel, cl_uint work_dim, const size_t *global, const size_t *local)
{
    const size_t *required = kernel->function->group_size;
    size_t group = 1;
    if (work_dim < 1 || work_dim > 3)
        return CL_INVALID_WORK_DIMENSION;
    if (!global)
        return CL_INVALID_GLOBAL_WORK_SIZE;
    for (cl_uint i = 0; local && i < work_dim; i++) {
        group *= local[i];
        if (!local[i] || global[i] % local[i] || group > MAX_GROUP_SIZE ||
            (required[i] && required[i] != local[i]))
            return CL_INVALID_WORK_GROUP_SIZE;
    }
    return kernel_local_size(kernel) > LOCAL_MEMORY ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

static void *memory_of(const struct argument *argument)
{
    if (argument->buffer && !object_is(argument->buffer, KIND_BUFFER)) {
        fputs("fake driver: launch with a buffer that is gone\n", stderr);
        abort();
    }
    return argument->buffer ? argument->buffer->data : argument->shared;
}

cl_int kernel_run(cl_kernel kernel, cl_device_id device, cl_uint work_dim, const size_t *offset,
                  const size_t *global, const size_t *local)
{
    const struct function *function = kernel->function;
    struct build *build = &kernel->program->builds[devices_find(&kernel->program->devices, device)];
    cl_int status = check_range(kernel, work_dim, global, local);
    if (status != CL_SUCCESS)
        return status;
    uint64_t digest =
        mix(mix_number(build->code->digest, kernel->exec_info), function->name, strlen(function->name));
    if (function->counts_calls)
        digest = mix_number(digest, ++build->calls);
    for (cl_uint i = 0; i < work_dim; i++)
        digest = mix_number(mix_number(mix_number(digest, global[i]), local ? local[i] : 0),
                            offset ? offset[i] : 0);
    void *output = NULL;
    for (cl_uint i = 0; i < function->parameter_count; i++) {
        void *memory = memory_of(&kernel->arguments[i]);
        if (memory && !output && function->parameters[i].space == CL_KERNEL_ARG_ADDRESS_GLOBAL)
            output = memory;
        else if (memory)
            digest = mix(digest, memory, sizeof digest);
        digest = mix_number(digest, kernel->arguments[i].value);
    }
    if (output)
        memcpy(output, &digest, sizeof digest);
    return CL_SUCCESS;
}

void launch_install(cl_icd_dispatch *table)
{
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_shared_argument;
    table->clSetKernelExecInfo = set_exec_info;
}
