/* Kernel objects and their queries. */
#include "kernel.h"

#include <string.h>

static void destroy_kernel(void *object)
{
    cl_kernel kernel = object;
    for (cl_uint i = 0; i < kernel->function->parameter_count; i++)
        argument_assign(&kernel->arguments[i], (struct argument){0});
    pthread_mutex_lock(&kernel->program->lock);
    kernel->program->kernels--;
    pthread_mutex_unlock(&kernel->program->lock);
    object_drop(kernel->program);
}

static bool same_signature(const struct function *one, const struct function *other)
{
    if (!one || !other || one->parameter_count != other->parameter_count)
        return false;
    for (cl_uint i = 0; i < one->parameter_count; i++)
        if (one->parameters[i].space != other->parameters[i].space ||
            strcmp(one->parameters[i].type, other->parameters[i].type) != 0)
            return false;
    return true;
}

/* Whether every device that has an executable has this kernel. */
static bool is_everywhere(cl_program program, const struct function *function)
{
    for (cl_uint i = 0; i < program->devices.count; i++) {
        const struct code *code = program_executable(program, i);
        if (code && !same_signature(function, code_find(code, function->name)))
            return false;
    }
    return true;
}

/* The program's lock must be held. */
static cl_kernel new_kernel(cl_program program, const struct code *code, const struct function *function)
{
    cl_kernel kernel = object_new(
        KIND_KERNEL, sizeof *kernel + function->parameter_count * sizeof *kernel->arguments, destroy_kernel);
    kernel->program = object_hold(program);
    kernel->code = code;
    kernel->function = function;
    program->kernels++;
    count_add(COUNT_KERNELS_CREATED, 1);
    sleep_us(knobs.kernel_create_us);
    return kernel;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    if (!object_is(program, KIND_PROGRAM))
        return with_status(NULL, CL_INVALID_PROGRAM, status);
    if (!name)
        return with_status(NULL, CL_INVALID_VALUE, status);
    pthread_mutex_lock(&program->lock);
    const struct code *code = program->building ? NULL : program_any_executable(program);
    const struct function *function = code ? code_find(code, name) : NULL;
    cl_kernel kernel =
        function && is_everywhere(program, function) ? new_kernel(program, code, function) : NULL;
    pthread_mutex_unlock(&program->lock);
    if (!code)
        return with_status(NULL, CL_INVALID_PROGRAM_EXECUTABLE, status);
    if (!function)
        return with_status(NULL, CL_INVALID_KERNEL_NAME, status);
    return with_status(kernel, kernel ? CL_SUCCESS : CL_INVALID_KERNEL_DEFINITION, status);
}

static cl_int create_all_locked(cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count)
{
    const struct code *code = program->building ? NULL : program_any_executable(program);
    cl_uint available = 0;
    if (!code)
        return CL_INVALID_PROGRAM_EXECUTABLE;
    for (size_t i = 0; i < code->function_count; i++)
        available += is_everywhere(program, &code->functions[i]);
    if (kernels && capacity < available)
        return CL_INVALID_VALUE;
    for (size_t i = 0; kernels && i < code->function_count; i++)
        if (is_everywhere(program, &code->functions[i]))
            *kernels++ = new_kernel(program, code, &code->functions[i]);
    if (count)
        *count = available;
    return CL_SUCCESS;
}

static cl_int create_all(cl_program program, cl_uint capacity, cl_kernel *kernels, cl_uint *count)
{
    if (!object_is(program, KIND_PROGRAM))
        return CL_INVALID_PROGRAM;
    pthread_mutex_lock(&program->lock);
    cl_int status = create_all_locked(program, capacity, kernels, count);
    pthread_mutex_unlock(&program->lock);
    return status;
}

static cl_kernel clone_kernel(cl_kernel kernel, cl_int *status)
{
    if (!object_is(kernel, KIND_KERNEL))
        return with_status(NULL, CL_INVALID_KERNEL, status);
    pthread_mutex_lock(&kernel->program->lock);
    cl_kernel copy = new_kernel(kernel->program, kernel->code, kernel->function);
    pthread_mutex_unlock(&kernel->program->lock);
    copy->exec_info = kernel->exec_info;
    for (cl_uint i = 0; i < kernel->function->parameter_count; i++)
        argument_assign(&copy->arguments[i], kernel->arguments[i]);
    return with_status(copy, CL_SUCCESS, status);
}

static cl_int retain_kernel(cl_kernel kernel)
{
    return object_retain(kernel, KIND_KERNEL, CL_INVALID_KERNEL);
}

static cl_int release_kernel(cl_kernel kernel)
{
    return object_release(kernel, KIND_KERNEL, CL_INVALID_KERNEL);
}

static cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void *value,
                              size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
        return answer_text(query, kernel->function->name);
    case CL_KERNEL_NUM_ARGS:
        return ANSWER(query, cl_uint, kernel->function->parameter_count);
    case CL_KERNEL_REFERENCE_COUNT:
        return ANSWER(query, cl_uint, object_references(kernel));
    case CL_KERNEL_CONTEXT:
        return ANSWER(query, cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM:
        return ANSWER(query, cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES:
        if (knobs.version < 120)
            return CL_INVALID_VALUE;
        return answer_text(query, kernel->code->has_attributes ? kernel->function->attributes : NULL);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t size,
                                void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    if (index >= kernel->function->parameter_count)
        return CL_INVALID_ARG_INDEX;
    if (name < CL_KERNEL_ARG_ADDRESS_QUALIFIER || name > CL_KERNEL_ARG_NAME)
        return CL_INVALID_VALUE;
    if (!kernel->code->has_argument_info)
        return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    const struct parameter *parameter = &kernel->function->parameters[index];
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return ANSWER(query, cl_uint, parameter->space);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
        return ANSWER(query, cl_uint, CL_KERNEL_ARG_ACCESS_NONE);
    case CL_KERNEL_ARG_TYPE_NAME:
        return answer_text(query, parameter->type);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
        return ANSWER(query, cl_bitfield, parameter->qualifier);
    default:
        return answer_text(query, parameter->name);
    }
}

static cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                             size_t size, void *value, size_t *size_out)
{
    struct query query = {size, value, size_out};
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    const struct devices *devices = &kernel->program->devices;
    int place = !device && kernel->program->context->devices.count == 1 ? 0 : devices_find(devices, device);
    const struct code *code = place < 0 ? NULL : program_executable(kernel->program, place);
    if (!code)
        return CL_INVALID_DEVICE;
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return ANSWER(query, size_t, MAX_GROUP_SIZE);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return answer(query, kernel->function->group_size, sizeof kernel->function->group_size);
    case CL_KERNEL_LOCAL_MEM_SIZE:
        return ANSWER(query, cl_ulong, kernel_local_size(kernel));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return ANSWER(query, size_t, 8);
    case CL_KERNEL_PRIVATE_MEM_SIZE:
        return ANSWER(query, cl_ulong, code->digest % 1024);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int get_sub_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                                 size_t input_size, const void *input, size_t size, void *value,
                                 size_t *size_out)
{
    return object_is(kernel, KIND_KERNEL) ? CL_INVALID_OPERATION : CL_INVALID_KERNEL;
}

void kernel_install(cl_icd_dispatch *table)
{
    table->clCreateKernel = create_kernel;
    table->clCreateKernelsInProgram = create_all;
    table->clCloneKernel = clone_kernel;
    table->clRetainKernel = retain_kernel;
    table->clReleaseKernel = release_kernel;
    table->clGetKernelInfo = get_kernel_info;
    table->clGetKernelArgInfo = get_argument_info;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clGetKernelSubGroupInfo = get_sub_group_info;
    launch_install(table);
}
