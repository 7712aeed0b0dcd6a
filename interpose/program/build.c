/* The story of a build, from the top down:
 *
 *   build_run       takes the program's turn. If the driver turns a rebuild down, there is no build.
 *                   Otherwise it works out the key, and looks in the cache.
 *   compile_aside   does a rebuild that misses in a new program object, which becomes the stand-in.
 *   give_to_driver  on any other miss or a bypass, has the driver do the work.
 *   on_built        is the driver's callback, if the application asked for one.
 *   end             is where every build ends, once: it stores, announces the outcome, and gives up the turn.
 *
 * The application is called back only after the end, since it may release or rebuild the program at once. */
#include "program/build.h"

#include "program/cache.h"
#include "program/catchup.h"
#include "program/outcome.h"
#include "program/rebuild.h"
#include "recipe/salt.h"

#include <stdlib.h>

/* In place of a status: the driver's callback has none, so the program must be asked. */
#define STATUS_UNKNOWN 1

/* A build may end on another thread, after its call has returned. So the call and the callback each hold a
 * reference. */
struct build {
    struct request request;
    atomic_int references;
    atomic_bool ended;
    struct lock lock;         /* a link takes its turn under it */
    struct program_turn turn; /* a link has none until its program exists */
    cl_context context;       /* a link's */
    cl_uint failed_before;    /* devices whose last build had failed */
    driver_notify notify;
    void *user_data;
    bool caller_notifies; /* the application is called back by build_run, not by on_built */
    cl_program announced; /* a reference to the program that a link's callback named, until then */
};

/* The build that this thread has given to the driver, until that call returns. */
static THREAD_LOCAL struct build *in_driver;

static bool compile_aside(struct build *build);
static cl_int give_to_driver(struct build *build, struct build_call call, cl_program *handle);
static void CL_CALLBACK on_built(cl_program handle, void *argument);
static void take_turn_of_link(struct build *build, cl_program handle);
static void end(struct build *build, cl_program handle, cl_int status);
static void release(struct build *build);

static cl_int begin(struct build *build, const cl_icd_dispatch *next, const struct build_call *call,
                    cl_program *handle)
{
    NO_CANCELLATION;
    struct request *request = &build->request;
    if (call->step != STEP_LINK) {
        build->turn = program_take_turn(program_find(*handle), NULL);
        struct rebuild_verdict verdict = rebuild_ask_driver(build->turn.program, *call);
        if (verdict.final) {
            /* The driver has turned the call down, so there is no build. */
            program_end_turn(&build->turn, NULL, build->turn.history);
            build->caller_notifies = verdict.notifies;
            return verdict.status;
        }
    }
    request_prepare(request, next, &build->turn, call);
    cache_look_up(request, *handle);
    if (request->reason)
        cache_prepare_compile(request);
    if (request->reason && !compile_aside(build))
        return give_to_driver(build, *call, handle);
    if (call->step == STEP_LINK)
        *handle = request->result.standin->handle;
    build->caller_notifies = call->notify != NULL;
    end(build, *handle, CL_SUCCESS);
    return CL_SUCCESS;
}

cl_int build_run(const cl_icd_dispatch *next, const struct build_call *call, cl_program *handle)
{
    KEEP_ERRNO;
    if (call->step != STEP_LINK && !program_find(*handle))
        return call_forward(next, *handle, call);
    struct build *build = malloc(sizeof *build);
    if (!build)
        return CL_OUT_OF_HOST_MEMORY;
    *build = (struct build){
        .references = 1, .context = call->context, .notify = call->notify, .user_data = call->user_data};
    cl_int status = begin(build, next, call, handle);
    bool notifies = build->caller_notifies;
    cl_program announced = build->announced;
    release(build);
    /* PoCL shows a failed link's program, with its log, to the callback alone. */
    if (announced && *handle)
        next->clReleaseProgram(announced);
    if (notifies)
        call->notify(*handle ? *handle : announced, call->user_data);
    if (announced && !*handle)
        next->clReleaseProgram(announced);
    return status;
}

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

static bool compiler_failed(cl_int status)
{
    return status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE ||
           status == CL_LINK_PROGRAM_FAILURE;
}

static cl_int forward_build(struct build *build, const struct build_call *call)
{
    const struct program_turn *turn = &build->turn;
    const struct targets *targets = &build->request.targets;
    /* A request that was bypassed early knows no devices. */
    bool partial = call->device_count && (targets->other || !targets->count);
    catchup_in_turn(turn, partial ? NEED_PARTIAL_REBUILD : NEED_REBUILD);
    build->failed_before = turn->history.was_built ? count_failed_devices(turn->program) : 0;
    cl_program handle = turn->program->handle;
    program_advance(turn, call->notify || turn->overlaps ? PHASE_AWAITING : PHASE_COMPILING);
    return call_forward(build->request.next, handle, call);
}

/* What the driver is to link for an input, which may have been a hit. */
static cl_program input_of_link(struct request *request, cl_program handle)
{
    struct program *program = program_find(handle);
    struct standin *standin = program_standin(program);
    cl_program input = standin ? catchup_program_for(program, standin, NEED_LINK) : handle;
    /* The object's binary has the right code, but the answers of kernels linked from it are not worth
     * storing. */
    if (standin && input == standin->handle && !standin_links_like_source(standin))
        request_drop_key(request, REASON_INPUTS_CHANGED);
    standin_release(standin);
    return input;
}

static cl_int forward_link(struct request *request, const struct build_call *call, cl_program *handle)
{
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_uint count = call->parts ? call->part_count : 0;
    cl_program *inputs = calloc(count + 1, sizeof *inputs);
    for (cl_uint i = 0; inputs && i < count; i++)
        inputs[i] = input_of_link(request, call->parts[i]);
    if (inputs)
        *handle = request->next->clLinkProgram(call->context, call->device_count, call->devices,
                                               call->options, call->part_count, count ? inputs : call->parts,
                                               call->notify, call->user_data, &status);
    free(inputs);
    return status;
}

/* A program object with a past may keep some of it: Intel's runtime does not even compile again. And the
 * driver finds an entry's carried files by the whole source, so PyOpenCL's random name must be that entry's.
 */
static bool compile_aside(struct build *build)
{
    struct request *request = &build->request;
    struct recipe recipe = request->recipe;
    if (recipe.step == STEP_LINK || reason_row(request->reason)->outcome != OUTCOME_MISS)
        return false;
    if (request->awaited)
        recipe.source = fields_find(fields_find(recent_body(request->awaited), RECORD_RECIPE), RECIPE_SOURCE);
    if (build->turn.history.was_built || !span_equal(recipe.source, request->recipe.source))
        request->result.standin = standin_compile(build->turn.program->handle, &recipe, request->compile.salt,
                                                  request->key.digest, &request->targets);
    return request->result.standin;
}

static cl_int give_to_driver(struct build *build, struct build_call call, cl_program *handle)
{
    struct request *request = &build->request;
    struct buffer salted = {0};
    if (build->turn.history.was_built)
        request_drop_key(request, reason_row(request->reason)->outcome == OUTCOME_MISS ? REASON_REBUILT
                                                                                       : request->reason);
    if (salt_is_set(request->compile.salt))
        salt_add(&salted, request->compile.salt, request->recipe.options, request->targets.quirks);
    if (salted.failed)
        request_drop_key(request, REASON_NO_MEMORY);
    else if (salted.data)
        call.options = salted.data;
    if (call.notify) {
        call.notify = on_built;
        call.user_data = build;
        build->references++;
    }
    struct build *outer = in_driver;
    in_driver = build;
    cl_int status =
        call.step == STEP_LINK ? forward_link(request, &call, handle) : forward_build(build, &call);
    in_driver = outer;
    buffer_free(&salted);

    if (call.notify && !build->caller_notifies && status == CL_SUCCESS) {
        /* The callback ends it, and may have done so already. */
        take_turn_of_link(build, *handle);
        return status;
    }
    /* Drop the callback's reference if it cannot come any more. After a compiler's failure it still might. */
    if (call.notify && !build->ended && (build->caller_notifies || !compiler_failed(status)))
        build->references--;
    end(build, *handle, status);
    return status;
}

static void CL_CALLBACK on_built(cl_program handle, void *argument)
{
    struct build *build = argument;
    /* Most drivers call back before they return, and some even for a call that they turn down. Then the
     * application's callback waits until we have the status, which it cannot tell from being called a moment
     * earlier. */
    if (build == in_driver) {
        build->caller_notifies = true;
        if (build->request.recipe.step == STEP_LINK && handle && !build->announced &&
            build->request.next->clRetainProgram(handle) == CL_SUCCESS)
            build->announced = handle;
        return;
    }
    driver_notify notify = build->notify;
    void *user_data = build->user_data;
    end(build, handle, STATUS_UNKNOWN);
    release(build);
    notify(handle, user_data);
}

/* A link's program reaches us through the callback or the return, whichever comes first. */
static void take_turn_of_link(struct build *build, cl_program handle)
{
    lock_take(&build->lock);
    struct program *program =
        build->turn.program ? NULL : program_add(build->request.next, handle, build->context);
    if (program) {
        build->turn = program_take_turn(program, NULL);
        program_advance(&build->turn, PHASE_AWAITING);
    }
    lock_drop(&build->lock);
}

static cl_int ask_status(const struct build *build)
{
    const struct targets *targets = &build->request.targets;
    const struct program *program = build->turn.program;
    if (!targets->count && count_failed_devices(program))
        return CL_BUILD_PROGRAM_FAILURE;
    for (cl_uint i = 0; i < targets->count; i++) {
        cl_build_status status = CL_BUILD_ERROR;
        program->next->clGetProgramBuildInfo(program->handle, targets->devices[i], CL_PROGRAM_BUILD_STATUS,
                                             sizeof status, &status, NULL);
        if (status != CL_BUILD_SUCCESS)
            return CL_BUILD_PROGRAM_FAILURE;
    }
    return CL_SUCCESS;
}

/* AMD's driver empties a program before it reads the options. */
static bool has_lost_its_devices(const struct program *program)
{
    size_t size = 0;
    return program->next->clGetProgramInfo(program->handle, CL_PROGRAM_DEVICES, 0, NULL, &size) ==
               CL_SUCCESS &&
           !size;
}

/* Whether the driver went to work. To most drivers wrong options are a failed build, but some leave the
 * program as it was. */
static bool changed_the_program(const struct build *build, cl_int status)
{
    if (options_were_refused(status))
        return !build->turn.history.was_built || has_lost_its_devices(build->turn.program) ||
               count_failed_devices(build->turn.program) != build->failed_before;
    return status == CL_SUCCESS || compiler_failed(status);
}

/* The reason, if there is one, why what the driver has just built may not be what the key describes. */
static enum reason why_unfit(struct request *request, bool is_latest)
{
    if (!is_latest)
        return REASON_OVERLAPPED;
    /* Another thread may have compiled an input again since the link took its key. */
    if (request->recipe.step == STEP_LINK && request->lost_objects != program_count_lost_objects())
        return REASON_INPUTS_CHANGED;
    return key_check(&request->key, &request->recipe, &request->targets);
}

static void end(struct build *build, cl_program handle, cl_int status)
{
    if (atomic_exchange(&build->ended, true))
        return;
    NO_CANCELLATION;
    struct request *request = &build->request;
    const struct program_turn *turn = &build->turn;
    bool hit = !request->reason;
    take_turn_of_link(build, handle);
    /* From here on other builds wait, so the driver's program is ours to read. Unless one has begun already:
     * the application may have seen this build's success before the callback came. */
    bool is_latest = turn->program && (request->result.standin || program_advance(turn, PHASE_COMPILING));
    bool may_have_failed = status == STATUS_UNKNOWN && !is_latest;
    if (status == STATUS_UNKNOWN)
        status = is_latest ? ask_status(build) : CL_SUCCESS;

    request_settle_key(request);
    enum reason unfit =
        !hit && status == CL_SUCCESS && request->has_key ? why_unfit(request, is_latest) : REASON_NONE;
    if (unfit)
        request_drop_key(request, turn->program ? unfit : REASON_NO_MEMORY);
    const struct standin *aside = request->result.standin;
    cache_finish(request, status != CL_SUCCESS ? NULL : aside ? aside->handle : handle);
    if (status == CL_SUCCESS)
        request_keep_object(request);
    outcome_announce(request, handle,
                     status == CL_SUCCESS ? reason_row(request->reason)->outcome : OUTCOME_ERROR);

    if (!turn->program)
        return;
    struct program_history deeds = {true, request->recipe.step == STEP_BUILD,
                                    status != CL_SUCCESS || may_have_failed};
    program_end_turn(turn, changed_the_program(build, status) ? &request->result : NULL, deeds);
    request->result = (struct program_result){0};
}

static void release(struct build *build)
{
    if (atomic_fetch_sub(&build->references, 1) != 1)
        return;
    request_free(&build->request);
    free(build);
}
