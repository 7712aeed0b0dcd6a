/* Builds that something breaks into: another build, a cancellation, a signal, or the end of a small stack.
 * Usage: fault_interruptions SCENARIO [ARGUMENT] */
#include "probe.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    /* More than the calls to the driver that one build leads to. */
    MOMENTS = 100,
    SIGNALS = 400
};

static struct app app;
static const char *argument;

static void set_hook(void (*hook)(void))
{
    void (*set)(void (*)(void)) = clGetExtensionFunctionAddressForPlatform(app.platform, "clSetHookFAKE");
    app_check(!set, "finding clSetHookFAKE");
    set(hook);
}

static void show_and_release(long number, cl_program program)
{
    printf("%ld: %016llx\n", number, (unsigned long long)probe_run(&app, program, 1));
    CHECK(clReleaseProgram(program));
}

static void *on_thread(void *(*function)(void *), void *data, size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    void *result;
    pthread_attr_init(&attributes);
    if (stack_size)
        CHECK(pthread_attr_setstacksize(&attributes, stack_size));
    CHECK(pthread_create(&thread, &attributes, function, data));
    CHECK(pthread_join(thread, &result));
    pthread_attr_destroy(&attributes);
    return result;
}

static pthread_t main_thread;
static atomic_int calls_left;
static atomic_bool held, rebuilt, notified;

/* Keeps the driver's thread at one of its calls until the rebuild is over. Not for ever, since a shim may
 * rightly make the rebuild wait for that thread. */
static void hold_for_rebuild(void)
{
    if (pthread_equal(pthread_self(), main_thread) || calls_left-- != 0)
        return;
    held = true;
    for (int i = 0; i < 100 && !rebuilt; i++)
        usleep(100);
}

static void CL_CALLBACK take_notice(cl_program program, void *unused)
{
    notified = true;
}

/* Polls for the end of a build and builds again, at each moment between that end and the callback. */
static void poll_and_rebuild(void)
{
    main_thread = pthread_self();
    set_hook(hold_for_rebuild);
    for (int moment = 0; moment < MOMENTS; moment++) {
        cl_program program = probe_create(&app, moment);
        cl_build_status status = CL_BUILD_IN_PROGRESS;
        calls_left = moment;
        held = rebuilt = notified = false;
        CHECK(clBuildProgram(program, 0, NULL, "-Dn=first", take_notice, NULL));
        while (status == CL_BUILD_IN_PROGRESS || !(held || notified)) {
            usleep(50);
            CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                                        NULL));
        }
        cl_int result = clBuildProgram(program, 0, NULL, "-Dn=second", NULL, NULL);
        rebuilt = true;
        CHECK(clUnloadPlatformCompiler(app.platform));
        printf("status %d, rebuild %d, callback %d, ", status, result, notified);
        show_and_release(moment, program);
    }
}

/* The same programs, built once with the argument as their options. */
static void build_each(void)
{
    for (int number = 0; number < MOMENTS; number++) {
        cl_program program = probe_create(&app, number);
        CHECK(clBuildProgram(program, 0, NULL, argument, NULL, NULL));
        show_and_release(number, program);
    }
}

struct victim {
    cl_program program;
    cl_program linked;
    bool returned;
};

static _Thread_local bool is_victim;

static void cancel_victim(void)
{
    if (is_victim && calls_left-- == 0)
        pthread_cancel(pthread_self());
}

static void *work_until_cancelled(void *data)
{
    struct victim *victim = data;
    cl_int status;
    is_victim = true;
    cancel_victim();
    if (!strcmp(argument, "link")) {
        CHECK(clCompileProgram(victim->program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
        victim->linked = clLinkProgram(app.context, 0, NULL, NULL, 1, &victim->program, NULL, NULL, &status);
        CHECK(status);
    } else {
        CHECK(clBuildProgram(victim->program, 0, NULL, NULL, NULL, NULL));
    }
    if (!strcmp(argument, "launch"))
        probe_run(&app, victim->program, 1);
    victim->returned = true;
    /* The moment may not have come. */
    if (calls_left >= 0)
        pthread_cancel(pthread_self());
    pthread_testcancel();
    return NULL;
}

/* Cancels a thread at each moment of its build, link or launch, then builds its program again. */
static void cancel(void)
{
    char byte;
    set_hook(cancel_victim);
    for (int moment = 0; moment < MOMENTS; moment++) {
        struct victim victim = {.program = probe_create(&app, moment)};
        calls_left = moment;
        /* Ends the process if a build waits for ever. */
        alarm(20);
        bool cancelled = on_thread(work_until_cancelled, &victim, 0) == PTHREAD_CANCELED;
        printf("returned %d, cancelled %d, ", victim.returned, cancelled);
        if (victim.linked)
            CHECK(clReleaseProgram(victim.linked));
        CHECK(clBuildProgram(victim.program, 0, NULL, NULL, NULL, NULL));
        show_and_release(moment, victim.program);
    }
    alarm(0);
    puts("paused");
    app_check(read(STDIN_FILENO, &byte, 1) < 0, "read");
}

static void *build_and_launch(void *result)
{
    cl_program program = probe_build(&app, 1);
    *(cl_ulong *)result = probe_run(&app, program, 1);
    CHECK(clReleaseProgram(program));
    return NULL;
}

static void small_stack(void)
{
    cl_ulong result;
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    on_thread(build_and_launch, &result, least > 16384 ? least : 16384);
    printf("%016llx\n", (unsigned long long)result);
}

/* Only where the shim's own code was interrupted: inside malloc, exit is unsafe with any library. */
static void exit_if_in_shim(int number, siginfo_t *info, void *context)
{
    Dl_info place;
#ifdef __x86_64__
    void *address = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    void *address = (void *)((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (dladdr(address, &place) && strstr(place.dli_fname, "libclshim"))
        exit(0);
}

static _Noreturn void build_until_signal(int delay_us)
{
    timer_t timer;
    struct sigaction action = {.sa_sigaction = exit_if_in_shim, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    alarm(20);
    CHECK(clReleaseProgram(probe_build(&app, 1)));
    CHECK(timer_create(CLOCK_MONOTONIC,
                       &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer));
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, delay_us * 1000L}}, NULL));
    for (;;)
        CHECK(clReleaseProgram(probe_build(&app, 1)));
}

static void exit_from_handler(void)
{
    int ended = 0, status = 0;
    CHECK(clReleaseProgram(probe_build(&app, 1)));
    while (ended < SIGNALS && !status) {
        pid_t child = fork();
        if (!child)
            build_until_signal(100 + ended);
        app_check(waitpid(child, &status, 0) != child, "waitpid");
        ended += !status;
    }
    printf("%d ended, status %d\n", ended, status);
}

static cl_program object_in_use;

/* Stands for another thread, which gets its turn at one of the link's calls. */
static void compile_again(void)
{
    if (calls_left-- == 0)
        CHECK(clCompileProgram(object_in_use, 0, NULL, "-Dn=second", 0, NULL, NULL, NULL, NULL));
}

static void compile_during_link(void)
{
    for (int moment = 0; moment < MOMENTS; moment++) {
        cl_int status;
        object_in_use = probe_create(&app, moment);
        CHECK(clCompileProgram(object_in_use, 0, NULL, "-Dn=first", 0, NULL, NULL, NULL, NULL));
        calls_left = moment;
        set_hook(compile_again);
        cl_program linked = clLinkProgram(app.context, 0, NULL, NULL, 1, &object_in_use, NULL, NULL, &status);
        set_hook(NULL);
        CHECK(status);
        show_and_release(moment, linked);
        CHECK(clReleaseProgram(object_in_use));
    }
}

int main(int argc, char **argv)
{
    static const struct probe_scenario scenarios[] = {{"poll-and-rebuild", poll_and_rebuild},
                                                      {"build-each", build_each},
                                                      {"cancel", cancel},
                                                      {"compile-during-link", compile_during_link},
                                                      {"small-stack", small_stack},
                                                      {"exit-from-handler", exit_from_handler},
                                                      {0}};
    argument = argc > 2 ? argv[2] : "";
    return probe_play(&app, scenarios, argc > 1 ? argv[1] : "");
}
