#include "program/queries.h"

#include "program/standin.h"
#include "recipe/answers.h"

#include <string.h>

static void adjust_count(void *value, cl_uint change)
{
    cl_uint count;
    memcpy(&count, value, sizeof count);
    count += change;
    memcpy(value, &count, sizeof count);
}

/* Our own reference to each does not count; the kernels' references to the stand-in do. */
static cl_int give_reference_count(const struct standin *standin, size_t size, void *value, size_t *size_out)
{
    const cl_icd_dispatch *next = standin->targets.next;
    cl_uint of_standin = 1;
    cl_int status =
        next->clGetProgramInfo(standin->source, CL_PROGRAM_REFERENCE_COUNT, size, value, size_out);
    next->clGetProgramInfo(standin->handle, CL_PROGRAM_REFERENCE_COUNT, sizeof of_standin, &of_standin, NULL);
    if (status == CL_SUCCESS && value)
        adjust_count(value, of_standin - 2);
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
            fields_find_nth(memory_body(standin->entry), RECORD_BINARY, standin->targets.kinds[i]);
        sizes[i] = binary.size;
        if (copies && binary.size && ((void **)value)[i])
            memcpy(((void **)value)[i], binary.data, binary.size);
    }
    return answers_give((struct answer){CL_SUCCESS, span_of(sizes, list_size)}, size, copies ? NULL : value,
                        size_out);
}

static cl_int ask_with_standin(struct standin *standin, cl_program handle, cl_program_info name, size_t size,
                               void *value, size_t *size_out)
{
    struct answer answer;
    if (answers_find(standin->answers, name, 0, &answer) && name < CL_PROGRAM_BUILD_STATUS)
        return answers_give(answer, size, value, size_out);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        if (standin->source)
            return give_reference_count(standin, size, value, size_out);
        break;
    case CL_PROGRAM_CONTEXT:
    case CL_PROGRAM_NUM_DEVICES:
    case CL_PROGRAM_DEVICES:
    case CL_PROGRAM_SOURCE:
    case CL_PROGRAM_IL:
        break;
    case CL_PROGRAM_BINARY_SIZES:
    case CL_PROGRAM_BINARIES:
        /* Drivers disagree on how a subset's binaries are listed. */
        if (standin->targets.other) {
            standin_build_source(standin);
            break;
        }
        if (standin->entry)
            return give_kept_binaries(standin, name, size, value, size_out);
        handle = standin->handle;
        break;
    default:
        handle = standin->handle;
    }
    return standin->targets.next->clGetProgramInfo(handle, name, size, value, size_out);
}

cl_int queries_program(const cl_icd_dispatch *next, cl_program handle, cl_program_info name, size_t size,
                       void *value, size_t *size_out)
{
    struct standin *standin = program_standin(program_find(handle));
    if (!standin)
        return next->clGetProgramInfo(handle, name, size, value, size_out);
    cl_int status = ask_with_standin(standin, handle, name, size, value, size_out);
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

cl_int queries_build(const cl_icd_dispatch *next, cl_program handle, cl_device_id device,
                     cl_program_build_info name, size_t size, void *value, size_t *size_out)
{
    struct standin *standin = program_standin(program_find(handle));
    struct answer answer;
    cl_uint index;
    cl_int status;
    if (standin && name >= CL_PROGRAM_BUILD_STATUS && find_index(standin, handle, device, &index) &&
        answers_find(standin->answers, name, index, &answer))
        status = answers_give(answer, size, value, size_out);
    else
        status = next->clGetProgramBuildInfo(standin && !standin->targets.other ? standin->handle : handle,
                                             device, name, size, value, size_out);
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
