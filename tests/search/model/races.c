/* Steps in which builds of one program follow each other closely, or meet a release or a cancellation.
 * All choices are made before another thread runs, and nothing is printed until they have all finished. */
#include "model.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    NOT_CALLED = 1
};

/* One build or compile, and what came of it. */
struct call {
    cl_program program;
    char options[48];
    bool compiles;
    bool has_callback;
    unsigned delay_us;
    struct call *next; /* its callback makes this call */
    bool releases;     /* its callback releases the program */
    cl_int status;
    atomic_uint callbacks;
};

/* Most options are new to the cache, since only a build that compiles can be overtaken. */
static void plan(struct call *call, const struct thing *program)
{
    static const char *const more[] = {"", "", "", " -DOTHER", " -Werror", " -Isecond"};
    *call = (struct call){.program = program->handle, .status = NOT_CALLED};
    call->compiles = one_in(5) && !getenv("TEST_COMPILE_ONCE");
    call->has_callback = one_in(2);
    call->delay_us = one_in(3) ? 0 : below(1500);
    unsigned value = below(one_in(4) ? 2 : 1000);
    snprintf(call->options, sizeof call->options, "-DVALUE=%u%s", value, ONE_OF(more));
}

static void *make(void *argument);

static void CL_CALLBACK on_built(cl_program program, void *argument)
{
    struct call *call = argument;
    if (call->next)
        make(call->next);
    if (call->releases)
        CHECK(clReleaseProgram(program));
    call->callbacks++;
}

static void *make(void *argument)
{
    struct call *call = argument;
    void (*notify)(cl_program, void *) = call->has_callback ? on_built : NULL;
    void *data = notify ? call : NULL;
    if (call->delay_us)
        usleep(call->delay_us);
    call->status = call->compiles
                       ? clCompileProgram(call->program, 0, NULL, call->options, 0, NULL, NULL, notify, data)
                       : clBuildProgram(call->program, 0, NULL, call->options, notify, data);
    return NULL;
}

static void *on_thread(void *(*function)(void *), struct call *call)
{
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, function, call));
    CHECK(pthread_join(thread, &result));
    return result;
}

/* On the fake driver this waits for builds on other threads, and for their callbacks. */
static void settle(void)
{
    CHECK(clUnloadPlatformCompiler(world.platform));
}

static void poll_until_built(cl_program program)
{
    for (cl_uint i = 0; i < world.device_count;) {
        cl_build_status status = CL_BUILD_NONE;
        clGetProgramBuildInfo(program, world.devices[i], CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                              NULL);
        if (status == CL_BUILD_IN_PROGRESS)
            usleep(20);
        else
            i++;
    }
}

static void rebuild_after_polling(struct thing *program, struct call calls[2])
{
    calls[0].has_callback = true;
    make(&calls[0]);
    poll_until_built(program->handle);
    make(&calls[1]);
}

static void rebuild_from_callback(struct thing *program, struct call calls[2])
{
    calls[0].has_callback = true;
    calls[0].next = &calls[1];
    make(&calls[0]);
}

static void rebuild_from_thread(struct thing *program, struct call calls[2])
{
    calls[0].has_callback = true;
    on_thread(make, &calls[0]);
    poll_until_built(program->handle);
    on_thread(make, &calls[1]);
}

/* Which of two threads is refused is left to chance, so a last build makes the outcome certain. */
static void build_together(struct thing *program, struct call calls[2])
{
    pthread_t rival;
    calls[0].delay_us = calls[1].delay_us = 0;
    CHECK(pthread_create(&rival, NULL, make, &calls[0]));
    make(&calls[1]);
    CHECK(pthread_join(rival, NULL));
    settle();
    plan(&calls[0], program);
    plan(&calls[1], program);
    make(&calls[0]);
}

static void release_from_callback(struct thing *program, struct call calls[2])
{
    CHECK(clRetainProgram(program->handle));
    release(program);
    calls[0].has_callback = calls[0].releases = true;
    make(&calls[0]);
    settle();
    if (!calls[0].callbacks)
        CHECK(clReleaseProgram(program->handle));
}

static void *make_while_cancelled(void *call)
{
    pthread_cancel(pthread_self());
    make(call);
    pthread_testcancel();
    return NULL;
}

static void rebuild_after_cancellation(struct thing *program, struct call calls[2])
{
    calls[0].delay_us = 0;
    bool cancelled = on_thread(make_while_cancelled, &calls[0]) == PTHREAD_CANCELED;
    say("cancelled %d, after its call %d", cancelled, calls[0].status != NOT_CALLED);
    /* The next build could wait for ever for one that was cut short. */
    app_check(calls[0].status == NOT_CALLED, "a build on a cancelled thread");
    poll_until_built(program->handle);
    make(&calls[1]);
}

static const struct {
    const char *name;
    void (*run)(struct thing *program, struct call calls[2]);
} races[] = {
    {"poll", rebuild_after_polling},    {"callback", rebuild_from_callback},
    {"thread", rebuild_from_thread},    {"together", build_together},
    {"release", release_from_callback}, {"cancel", rebuild_after_cancellation},
};

void step_race(void)
{
    unsigned which = below(COUNT(races));
    while (!strstr(world.races, races[which].name))
        which = (which + 1) % COUNT(races);
    struct thing *program = one_in(3) ? pick(PROGRAM, NULL) : new_source_program();
    struct call calls[2];
    if (!program)
        return;
    plan(&calls[0], program);
    plan(&calls[1], program);
    say("race %s on %s", races[which].name, name_of(program));
    races[which].run(program, calls);
    settle();
    for (int i = 0; i < 2; i++)
        say("%s with '%s' = %d, callback %u times", calls[i].compiles ? "compile" : "build", calls[i].options,
            calls[i].status, calls[i].callbacks);
    if (!calls[0].releases) {
        interrogate(program, 3);
        launch_plain(program);
    }
}
