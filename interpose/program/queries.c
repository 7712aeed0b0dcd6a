#include "program/queries.h"

#include "program/catchup.h"
#include "recipe/omissions.h"
#include "recipe/salt.h"

#include <string.h>

static void adjust_count(void *value, cl_uint change)
{
    cl_uint count;
    memcpy(&count, value, sizeof count);
    count += change;
    memcpy(value, &count, sizeof count);
}

/* The references that we hold do not count. Those that the driver's kernels hold on the stand-in do. */
static cl_int give_reference_count(const struct standin *standin, size_t size, void *value, size_t *size_out)
{
    const cl_icd_dispatch *next = standin->targets.next;
    cl_uint of_standin = 1;
    cl_int status =
        next->clGetProgramInfo(standin->source, CL_PROGRAM_REFERENCE_COUNT, size, value, size_out);
    next->clGetProgramInfo(standin->handle, CL_PROGRAM_REFERENCE_COUNT, sizeof of_standin, &of_standin, NULL);
    if (status == CL_SUCCESS && value)
        adjust_count(value, of_standin - 1 - standin->kernels);
    return status;
}

/* The application gets the binary that the driver would have given, not the machine code that we loaded. */
static cl_int give_kept_binaries(const struct standin *standin, cl_program_info name, size_t size,
                                 void *value, size_t *size_out)
{
    size_t sizes[TARGETS_MAX], list_size = standin->targets.count * sizeof *sizes;
    bool copies = name == CL_PROGRAM_BINARIES && value && size >= list_size;
    for (cl_uint i = 0; i < standin->targets.count; i++) {
        struct span binary =
            fields_find_nth(recent_body(standin->entry), RECORD_BINARY, standin->targets.kinds[i]);
        sizes[i] = binary.size;
        if (copies && binary.size && ((void **)value)[i])
            memcpy(((void **)value)[i], binary.data, binary.size);
    }
    return answers_give((struct answer){CL_SUCCESS, span_of(sizes, list_size)}, size, copies ? NULL : value,
                        size_out);
}

/* The program that can answer a query which the entry has no answer to. */
static cl_program who_answers(struct program *program, struct standin *standin, cl_program_info name)
{
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
    case CL_PROGRAM_CONTEXT:
    case CL_PROGRAM_NUM_DEVICES:
    case CL_PROGRAM_DEVICES:
    case CL_PROGRAM_SOURCE:
    case CL_PROGRAM_IL:
        return program->handle;
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
        return catchup_program_for(program, standin, NEED_BINARIES);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
        return catchup_program_for(program, standin, NEED_KERNELS);
    default:
        return standin->handle;
    }
}

static cl_int ask_with_standin(struct program *program, struct standin *standin, cl_program_info name,
                               size_t size, void *value, size_t *size_out)
{
    struct answer answer;
    if (answers_find(standin->answers.of_program, name, 0, &answer) && name < CL_PROGRAM_BUILD_STATUS)
        return answers_give(answer, size, value, size_out);
    if (name == CL_PROGRAM_REFERENCE_COUNT && standin->source)
        return give_reference_count(standin, size, value, size_out);
    cl_program asked = who_answers(program, standin, name);
    if ((name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES) && asked == standin->handle &&
        standin->entry)
        return give_kept_binaries(standin, name, size, value, size_out);
    return program->next->clGetProgramInfo(asked, name, size, value, size_out);
}

cl_int queries_program(const cl_icd_dispatch *next, cl_program handle, cl_program_info name, size_t size,
                       void *value, size_t *size_out)
{
    struct program *program = program_find(handle);
    struct standin *standin = program_standin(program);
    if (!standin)
        return next->clGetProgramInfo(handle, name, size, value, size_out);
    cl_int status = ask_with_standin(program, standin, name, size, value, size_out);
    standin_release(standin);
    return status;
}

/* The driver judges a device that we do not know. False if it is none of the program's. */
static bool find_index(const struct standin *standin, cl_program handle, cl_device_id device, cl_uint *index)
{
    const struct targets *targets = &standin->targets;
    int kind = targets_kind_of(targets, device);
    if (kind < 0) {
        size_t size;
        if (targets->next->clGetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_STATUS, 0, NULL, &size) !=
                CL_SUCCESS ||
            !device)
            return false;
        kind = targets_leave_out(targets, handle, device) ? -1 : targets_kind_like(targets, device);
    }
    *index = kind < 0 ? ANSWERS_OTHER_DEVICE : (cl_uint)kind;
    return true;
}

static cl_int give_restated_log(const struct standin *standin, struct answer answer, size_t size, void *value,
                                size_t *size_out)
{
    KEEP_ERRNO;
    struct buffer log = {0};
    omissions_restate_log(answer.value, fields_find(buffer_span(&standin->kept), RECORD_OPTIONS),
                          standin_recipe(standin).options, &log);
    answer = (struct answer){log.failed ? CL_OUT_OF_HOST_MEMORY : answer.status, buffer_span(&log)};
    cl_int status = answers_give(answer, size, value, size_out);
    buffer_free(&log);
    return status;
}

static cl_int ask_build(const cl_icd_dispatch *next, const struct standin *standin, cl_program handle,
                        cl_device_id device, cl_program_build_info name, size_t size, void *value,
                        size_t *size_out)
{
    struct answer answer;
    cl_uint index;
    if (standin && name >= CL_PROGRAM_BUILD_STATUS && find_index(standin, handle, device, &index) &&
        answers_find(standin->answers.of_program, name, index, &answer))
        return name == CL_PROGRAM_BUILD_LOG && standin->has_other_options
                   ? give_restated_log(standin, answer, size, value, size_out)
                   : answers_give(answer, size, value, size_out);
    return next->clGetProgramBuildInfo(standin && !standin->targets.other ? standin->handle : handle, device,
                                       name, size, value, size_out);
}

/* The application reads back the options that it gave. The driver may have had a salt beside them, and an
 * entry may have been stored by a build whose headers lay in another folder. */
static cl_int give_options(const cl_icd_dispatch *next, const struct standin *standin, cl_program handle,
                           cl_device_id device, size_t size, void *value, size_t *size_out)
{
    KEEP_ERRNO;
    struct buffer options = {0};
    size_t needed = 0;
    cl_int status = ask_build(next, standin, handle, device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &needed);
    if (status == CL_SUCCESS && standin && standin->has_other_options && needed > 1) {
        buffer_add_span(&options, standin_recipe(standin).options);
        buffer_add(&options, "", 1);
    } else if (status == CL_SUCCESS && needed && buffer_extend(&options, needed)) {
        status =
            ask_build(next, standin, handle, device, CL_PROGRAM_BUILD_OPTIONS, needed, options.data, NULL);
        salt_remove(&options);
    }
    status =
        answers_give((struct answer){options.failed ? CL_OUT_OF_HOST_MEMORY : status, buffer_span(&options)},
                     size, value, size_out);
    buffer_free(&options);
    return status;
}

cl_int queries_build(const cl_icd_dispatch *next, cl_program handle, cl_device_id device,
                     cl_program_build_info name, size_t size, void *value, size_t *size_out)
{
    struct standin *standin = program_standin(program_find(handle));
    cl_int status = name == CL_PROGRAM_BUILD_OPTIONS && (standin || salt_was_used())
                        ? give_options(next, standin, handle, device, size, value, size_out)
                        : ask_build(next, standin, handle, device, name, size, value, size_out);
    standin_release(standin);
    return status;
}

cl_int queries_context(const cl_icd_dispatch *next, cl_context context, cl_context_info name, size_t size,
                       void *value, size_t *size_out)
{
    cl_int status = next->clGetContextInfo(context, name, size, value, size_out);
    if (status == CL_SUCCESS && value && name == CL_CONTEXT_REFERENCE_COUNT)
        adjust_count(value, -standin_context_references(context));
    return status;
}
