#include "program/build.h"

#include "base/clock.h"
#include "program/cache.h"
#include "program/rebuild.h"

#include <pthread.h>
#include <stdlib.h>

/* An attempt that may end in the driver's callback, on another thread, after the call has returned. */
struct build {
    struct attempt attempt;
    atomic_int references;
    struct lock lock;
    struct program *program;
    struct program_result previous;
    driver_notify notify;
    void *user_data;
    pthread_t caller;
    atomic_bool in_call;
    atomic_bool concluded;
    bool notified_in_call;
    cl_uint failed_before; /* devices whose last build failed */
};

static cl_uint count_failed_devices(const struct program *program)
{
    cl_device_id devices[TARGETS_MAX];
    size_t size = 0;
    cl_uint failed = 0;
    program->next->clGetProgramInfo(program->handle, CL_PROGRAM_DEVICES, sizeof devices, devices, &size);
    for (size_t i = 0; size <= sizeof devices && i < size / sizeof *devices; i++) {
        cl_build_status status = CL_BUILD_NONE;
        program->next->clGetProgramBuildInfo(program->handle, devices[i], CL_PROGRAM_BUILD_STATUS,
                                             sizeof status, &status, NULL);
        failed += status == CL_BUILD_ERROR;
    }
    return failed;
}

static bool options_were_refused(cl_int status)
{
    return status == CL_INVALID_BUILD_OPTIONS || status == CL_INVALID_COMPILER_OPTIONS;
}

/* Whether the driver may have gone to work, rather than turning the call down. */
static bool was_accepted(cl_int status)
{
    return status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE ||
           status == CL_COMPILE_PROGRAM_FAILURE || status == CL_LINK_PROGRAM_FAILURE ||
           options_were_refused(status);
}

/* To most drivers wrong options are a failed build, but one may also leave the program as it was. */
static bool left_as_it_was(const struct build *build, cl_int status)
{
    return !was_accepted(status) || (options_were_refused(status) && build->program->was_built &&
                                     count_failed_devices(build->program) == build->failed_before);
}

static struct build *build_create(const struct build_call *call, struct program *program)
{
    struct build *build = calloc(1, sizeof *build);
    if (!build)
        return NULL;
    build->references = 1;
    build->program = program;
    build->notify = call->notify;
    build->user_data = call->user_data;
    build->caller = pthread_self();
    if (program)
        atomic_fetch_add(&program->holds, 1);
    return build;
}

static void build_release(struct build *build)
{
    if (atomic_fetch_sub(&build->references, 1) != 1)
        return;
    attempt_free(&build->attempt);
    free(build);
}

/* Ends a build, before the application hears of it: it may release or rebuild the program at once. */
static void conclude(struct build *build, cl_int status, bool hit)
{
    struct attempt *attempt = &build->attempt;
    struct program *program = build->program;
    if (atomic_exchange(&build->concluded, true))
        return;
    bool sound = status == CL_SUCCESS && program && !program->disturbed;
    if (!hit)
        cache_finish(attempt, sound ? program->handle : NULL);
    if (sound)
        attempt_keep_object(attempt);
    attempt_report(attempt, status, hit);
    if (!program)
        return;
    if (!left_as_it_was(build, status)) {
        program->was_built = true;
        if (attempt->recipe.step == STEP_BUILD)
            program->was_executable = true;
        if (status != CL_SUCCESS)
            program->has_failed = true;
        program_forget_launches(program);
        attempt->result = program_swap_result(program, attempt->result);
        program_result_free(&attempt->result);
        program_result_free(&build->previous);
    } else {
        attempt->result = program_swap_result(program, build->previous);
    }
    program->activity = PROGRAM_IDLE;
    program_drop(program);
}

/* A link's program reaches us through the callback or the return, whichever comes first. */
static void adopt_linked(struct build *build, cl_program handle)
{
    lock_take(&build->lock);
    if (build->attempt.recipe.step == STEP_LINK && !build->program) {
        build->program = program_add(build->attempt.next, handle, build->attempt.targets.context);
        if (build->program)
            atomic_fetch_add(&build->program->holds, 1);
    }
    lock_drop(&build->lock);
}

static cl_int status_of_finished(const struct build *build, cl_program handle)
{
    const struct attempt *attempt = &build->attempt;
    /* An attempt that was bypassed early knows no devices. */
    if (!attempt->targets.count && build->program && count_failed_devices(build->program))
        return CL_BUILD_PROGRAM_FAILURE;
    for (cl_uint i = 0; i < attempt->targets.count; i++) {
        cl_build_status status = CL_BUILD_ERROR;
        attempt->next->clGetProgramBuildInfo(handle, attempt->targets.devices[i], CL_PROGRAM_BUILD_STATUS,
                                             sizeof status, &status, NULL);
        if (status != CL_BUILD_SUCCESS)
            return CL_BUILD_PROGRAM_FAILURE;
    }
    return CL_SUCCESS;
}

/* Most drivers call back before they return, and some even for a call that they turn down. Then the
 * application's callback waits until we have the status, which it cannot tell from being called a moment
 * earlier. */
static void CL_CALLBACK on_built(cl_program handle, void *argument)
{
    struct build *build = argument;
    if (build->in_call && pthread_equal(build->caller, pthread_self())) {
        build->notified_in_call = true;
        return;
    }
    adopt_linked(build, handle);
    conclude(build, status_of_finished(build, handle), false);
    build->notify(handle, build->user_data);
    build_release(build);
}

static struct build_call with_our_callback(struct build *build, struct build_call call)
{
    if (call.notify) {
        call.notify = on_built;
        call.user_data = build;
        atomic_fetch_add(&build->references, 1);
        if (build->program)
            build->program->activity = PROGRAM_BUILDING_ASYNC;
    }
    build->in_call = true;
    return call;
}

static void after_forwarding(struct build *build, cl_program handle, cl_int status)
{
    build->in_call = false;
    if (build->notify && !build->notified_in_call && status == CL_SUCCESS)
        return;
    bool called_back = build->concluded;
    conclude(build, status, false);
    if (build->notified_in_call)
        build->notify(handle, build->user_data);
    /* Drop the callback's reference if it cannot come any more. After a failed build it still might. */
    if (build->notify && !called_back &&
        (build->notified_in_call || !was_accepted(status) || options_were_refused(status)))
        atomic_fetch_sub(&build->references, 1);
}

/* Builds of one program take turns, as in the drivers. False while the driver may be at an asynchronous one.
 */
static bool take_turn(struct program *program)
{
    int activity = PROGRAM_IDLE;
    while (!atomic_compare_exchange_strong(&program->activity, &activity, PROGRAM_BUILDING)) {
        if (activity == PROGRAM_BUILDING_ASYNC) {
            program->disturbed = true;
            return false;
        }
        activity = PROGRAM_IDLE;
        clock_sleep(MILLISECOND);
    }
    program->disturbed = false;
    return true;
}

static cl_int build_for_real(struct build *build, const struct build_call *call)
{
    struct program *program = build->program;
    cl_program handle = program->handle;
    build->previous = program_swap_result(program, (struct program_result){0});
    /* A build that fails keeps something of the last one, and the devices that it leaves out keep all. And a
     * failure that a hit covered up must not be taken for this build's. */
    bool partial = call->device_count && (build->attempt.targets.other || !build->attempt.targets.count);
    struct standin *last = build->previous.standin;
    if (last && !program_catch_up(program, last) && (partial || program->has_failed))
        standin_build_source(last);
    build->failed_before = program->was_built ? count_failed_devices(program) : 0;
    struct build_call ours = with_our_callback(build, *call);
    cl_int status = rebuild_forward(build->attempt.next, handle, &ours);
    after_forwarding(build, handle, status);
    return status;
}

cl_int build_program(const cl_icd_dispatch *next, cl_program handle, const struct build_call *call)
{
    KEEP_ERRNO;
    struct program *program = program_find(handle);
    if (!program || !take_turn(program))
        return rebuild_forward(next, handle, call);
    struct rebuild_verdict verdict = rebuild_ask_driver(program, *call);
    struct build *build = verdict.final ? NULL : build_create(call, program);
    if (!build) {
        program->activity = PROGRAM_IDLE;
        if (verdict.notifies)
            call->notify(handle, call->user_data);
        return verdict.final ? verdict.status : CL_OUT_OF_HOST_MEMORY;
    }
    cl_int status = CL_SUCCESS;
    attempt_prepare(&build->attempt, next, program, call, rebuild_obstacle(program));
    if (cache_look_up(&build->attempt, handle)) {
        conclude(build, CL_SUCCESS, true);
        if (call->notify)
            call->notify(handle, call->user_data);
    } else {
        status = build_for_real(build, call);
    }
    build_release(build);
    return status;
}

/* What the driver is to link for an input, which may have been a hit. */
static cl_program input_of_link(cl_program handle, struct attempt *attempt)
{
    struct program *program = program_find(handle);
    struct standin *standin = program_standin(program);
    if (!standin)
        return handle;
    if (standin->executable) {
        standin_build_source(standin);
    } else if (standin->targets.quirks->objects_keep_answers && !standin->targets.other) {
        handle = standin->handle;
    } else if (!program_catch_up(program, standin)) {
        /* The binary has the right code, but its kernels' answers are not worth storing. */
        handle = standin->handle;
        attempt->bypass = REASON_INPUTS_CHANGED;
    }
    standin_release(standin);
    return handle;
}

static cl_program link_for_real(struct attempt *attempt, const struct build_call *call, cl_int *status)
{
    cl_uint count = call->parts ? call->part_count : 0;
    cl_program *inputs = calloc(count + 1, sizeof *inputs), handle = NULL;
    for (cl_uint i = 0; inputs && i < count; i++)
        inputs[i] = input_of_link(call->parts[i], attempt);
    *status = CL_OUT_OF_HOST_MEMORY;
    if (inputs)
        handle = attempt->next->clLinkProgram(call->context, call->device_count, call->devices, call->options,
                                              call->part_count, count ? inputs : call->parts, call->notify,
                                              call->user_data, status);
    free(inputs);
    return handle;
}

cl_program build_link(const cl_icd_dispatch *next, const struct build_call *call, cl_int *status_out)
{
    KEEP_ERRNO;
    struct build *build = build_create(call, NULL);
    if (!build) {
        driver_set_status(status_out, CL_OUT_OF_HOST_MEMORY);
        return NULL;
    }
    cl_int status = CL_SUCCESS;
    cl_program handle;
    attempt_prepare(&build->attempt, next, NULL, call, REASON_NONE);
    build->attempt.targets.context = call->context;
    if (cache_look_up(&build->attempt, NULL)) {
        handle = build->attempt.result.standin->handle;
        adopt_linked(build, handle);
        conclude(build, CL_SUCCESS, true);
        if (call->notify)
            call->notify(handle, call->user_data);
    } else {
        struct build_call ours = with_our_callback(build, *call);
        handle = link_for_real(&build->attempt, &ours, &status);
        adopt_linked(build, handle);
        after_forwarding(build, handle, status);
    }
    build_release(build);
    driver_set_status(status_out, status);
    return handle;
}
