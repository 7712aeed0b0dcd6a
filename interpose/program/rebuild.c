#include "program/rebuild.h"

#include "base/process.h"
#include "recipe/reproduce.h"

static cl_uint reference_count(const cl_icd_dispatch *next, cl_program handle)
{
    cl_uint count = 0;
    next->clGetProgramInfo(handle, CL_PROGRAM_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

static THREAD_LOCAL bool notified;

static void CL_CALLBACK take_notice(cl_program handle, void *unused)
{
    notified = true;
}

static bool names_own_devices(const struct program *program, const struct build_call *call)
{
    struct targets targets;
    return !targets_choose(&targets, program->next, program->context, program->handle, call->device_count,
                           call->devices);
}

/* A program with kernels cannot be built, and here it is the stand-in that has them. They include those that
 * only a launch in flight still holds. */
static cl_int ask_about_kernels(const struct program *program, const struct standin *standin,
                                struct build_call call)
{
    if (!standin->executable ||
        (call.step == STEP_COMPILE && standin->targets.quirks->compiles_with_kernels) ||
        (!program_has_kernels(program) && reference_count(program->next, standin->handle) <= 1))
        return CL_SUCCESS;
    /* A subset's stand-in lacks the other devices, and would refuse them for that reason instead. */
    if (standin->targets.other && names_own_devices(program, &call)) {
        call.device_count = 0;
        call.devices = NULL;
    }
    /* The last of them may go at any moment, and then the driver would build the stand-in again. */
    cl_int status;
    cl_kernel kernel = standin_create_nth_kernel(standin, 0, &status);
    if (!kernel)
        return CL_INVALID_OPERATION;
    status = call_forward(program->next, standin->handle, &call);
    program->next->clReleaseKernel(kernel);
    return status;
}

/* The specification does not let a linked program be built, and most drivers do. A cached link is a binary to
 * them, and PoCL aborts when one is built again. So a real link's program takes the call in its place. */
static cl_int ask_about_link(const struct program *program, const struct standin *standin,
                             const struct build_call *call)
{
    const cl_icd_dispatch *next = program->next;
    cl_program linked = reproduce_empty_link(&standin->targets);
    if (!linked)
        return CL_INVALID_OPERATION;
    cl_kernel kernel = program_has_kernels(program) ? next->clCreateKernel(linked, "empty", NULL) : NULL;
    cl_int status = call_forward(next, linked, call);
    if (kernel)
        next->clReleaseKernel(kernel);
    next->clReleaseProgram(linked);
    return status;
}

struct rebuild_verdict rebuild_ask_driver(struct program *program, struct build_call call)
{
    struct standin *standin = program_standin(program);
    if (!standin)
        return (struct rebuild_verdict){0};
    bool linked = !standin->source, wants_notice = call.notify != NULL;
    notified = false;
    call.notify = wants_notice ? take_notice : NULL;
    cl_int status =
        linked ? ask_about_link(program, standin, &call) : ask_about_kernels(program, standin, call);
    standin_release(standin);
    bool final = linked || status != CL_SUCCESS;
    return (struct rebuild_verdict){final, final && wants_notice && (notified || status == CL_SUCCESS),
                                    status};
}

enum reason rebuild_obstacle(const struct program_turn *turn)
{
    struct program *program = turn->program;
    if (turn->overlaps)
        return REASON_OVERLAPPED;
    if (!turn->history.was_built)
        return REASON_NONE;
    if (program_has_kernels(program) ||
        reference_count(program->next, program->handle) > (cl_uint)program_count_owners(program))
        return REASON_KERNELS_ATTACHED;
    const struct quirks *quirks = program_quirks(program);
    if (turn->history.was_executable && quirks->remembers_builds)
        return REASON_REBUILT;
    return turn->history.has_failed && quirks->stays_failed ? REASON_FAILED_BEFORE : REASON_NONE;
}
