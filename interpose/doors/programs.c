/* The handlers for programs. They release a program's parked kernels wherever those would show. */
#include "doors/handlers.h"
#include "doors/lifetime.h"
#include "kernel/kernel.h"
#include "program/build.h"
#include "program/queries.h"

cl_program handle_clCreateProgramWithSource(const cl_icd_dispatch *next, cl_context context, cl_uint count,
                                            const char **strings, const size_t *lengths, cl_int *status)
{
    cl_program program = next->clCreateProgramWithSource(context, count, strings, lengths, status);
    program_add_source(next, program, context, count, strings, lengths);
    return program;
}

cl_program handle_clCreateProgramWithIL(const cl_icd_dispatch *next, cl_context context, const void *il,
                                        size_t length, cl_int *status)
{
    cl_program program = next->clCreateProgramWithIL(context, il, length, status);
    program_add_il(next, program, context, span_of(il, length));
    return program;
}

cl_program handle_clCreateProgramWithBinary(const cl_icd_dispatch *next, cl_context context, cl_uint count,
                                            const cl_device_id *devices, const size_t *lengths,
                                            const unsigned char **binaries, cl_int *statuses, cl_int *status)
{
    cl_program program =
        next->clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    program_add_binaries(next, program, context, count, lengths, binaries);
    return program;
}

cl_program handle_clCreateProgramWithBuiltInKernels(const cl_icd_dispatch *next, cl_context context,
                                                    cl_uint count, const cl_device_id *devices,
                                                    const char *names, cl_int *status)
{
    cl_program program = next->clCreateProgramWithBuiltInKernels(context, count, devices, names, status);
    program_add(next, program, context);
    return program;
}

cl_int handle_clRetainProgram(const cl_icd_dispatch *next, cl_program handle)
{
    cl_int status = next->clRetainProgram(handle);
    struct program *program = status == CL_SUCCESS ? program_find(handle) : NULL;
    if (program)
        program_own(program);
    return status;
}

cl_int handle_clReleaseProgram(const cl_icd_dispatch *next, cl_program handle)
{
    struct program *program = program_find(handle);
    int owners = program ? program_disown(program) : -1;
    if (owners == 0) {
        kernel_drain(program);
        lifetime_update_counts();
    }
    if (owners >= 0)
        program_drop(program);
    return next->clReleaseProgram(handle);
}

cl_int handle_clSetProgramSpecializationConstant(const cl_icd_dispatch *next, cl_program handle, cl_uint id,
                                                 size_t size, const void *value)
{
    struct program *program = program_find(handle);
    cl_int status = next->clSetProgramSpecializationConstant(handle, id, size, value);
    if (program && status == CL_SUCCESS)
        program_set_constant(program, id, span_of(value, size));
    return status;
}

static cl_int build(const cl_icd_dispatch *next, cl_program program, const struct build_call *call)
{
    kernel_drain(program_find(program));
    cl_int status = build_run(next, call, &program);
    lifetime_update_counts();
    return status;
}

cl_int handle_clBuildProgram(const cl_icd_dispatch *next, cl_program program, cl_uint count,
                             const cl_device_id *devices, const char *options, driver_notify notify,
                             void *user_data)
{
    return build(
        next, program,
        &(struct build_call){STEP_BUILD, NULL, count, devices, options, 0, NULL, NULL, notify, user_data});
}

cl_int handle_clCompileProgram(const cl_icd_dispatch *next, cl_program program, cl_uint count,
                               const cl_device_id *devices, const char *options, cl_uint header_count,
                               const cl_program *headers, const char **header_names, driver_notify notify,
                               void *user_data)
{
    return build(next, program,
                 &(struct build_call){STEP_COMPILE, NULL, count, devices, options, header_count, headers,
                                      header_names, notify, user_data});
}

cl_program handle_clLinkProgram(const cl_icd_dispatch *next, cl_context context, cl_uint count,
                                const cl_device_id *devices, const char *options, cl_uint input_count,
                                const cl_program *inputs, driver_notify notify, void *user_data,
                                cl_int *status)
{
    struct build_call call = {STEP_LINK,   context, count, devices, options,
                              input_count, inputs,  NULL,  notify,  user_data};
    cl_program program = NULL;
    driver_set_status(status, build_run(next, &call, &program));
    lifetime_update_counts();
    return program;
}

cl_int handle_clGetProgramInfo(const cl_icd_dispatch *next, cl_program program, cl_program_info name,
                               QUERY_PARAMETERS)
{
    if (name == CL_PROGRAM_REFERENCE_COUNT)
        kernel_drain(program_find(program));
    cl_int status = queries_program(next, program, name, QUERY_ARGUMENTS);
    if (name == CL_PROGRAM_BINARY_SIZES && value && status == CL_SUCCESS)
        program_note_binary(program_find(program));
    return status;
}

cl_int handle_clGetProgramBuildInfo(const cl_icd_dispatch *next, cl_program program, cl_device_id device,
                                    cl_program_build_info name, QUERY_PARAMETERS)
{
    return queries_build(next, program, device, name, QUERY_ARGUMENTS);
}
