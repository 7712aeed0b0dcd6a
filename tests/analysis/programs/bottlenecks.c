/* bottlenecks CASE: a run that one known thing holds up.
 * The cases that take time print how much of it that thing took by their own clock, in nanoseconds. */
#include "tests/common/programs/app.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

static const char source[] = "kernel void advance(volatile global uint *data) {"
                             "    uint x = data[get_global_id(0)];"
                             "    for (uint i = 0; i < ROUNDS; i++) x = (x ^ x >> 7) * 1664525 + data[0];"
                             "    data[get_global_id(0)] = x;"
                             "}";
#define ITEMS 16384

static struct app app;
static cl_mem buffer;
static long long own_ns;

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void pause_for(unsigned ms)
{
    long long start = now();
    usleep(1000 * ms);
    own_ns += now() - start;
}

static cl_kernel kernel_of(const char *text, const char *options)
{
    cl_kernel kernel = app_kernel(app_build(&app, text, options), "advance");
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    return kernel;
}

#define LAUNCH(kernel, items, event)                                                                         \
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){items}, (size_t[]){32}, 0, NULL,     \
                                 event))

static void same_name(void)
{
    cl_kernel brief = kernel_of(source, "-DROUNDS=1"), lengthy = kernel_of(source, "-DROUNDS=1500");
    while (own_ns < 1500000000) {
        cl_event event;
        cl_ulong began, ended;
        LAUNCH(brief, 32, NULL);
        LAUNCH(lengthy, 32, NULL);
        LAUNCH(lengthy, ITEMS, &event); /* mark: heavy */
        CHECK(clFinish(app.queue));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof began, &began, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof ended, &ended, NULL));
        CHECK(clReleaseEvent(event));
        own_ns += (long long)(ended - began);
    }
}

static void slow_host(void)
{
    cl_kernel kernel = kernel_of(source, "-DROUNDS=1");
    for (int i = 0; i <= 12; i++) {
        if (i)
            pause_for(150);
        LAUNCH(kernel, 32, NULL);   /* mark: after */
        CHECK(clFinish(app.queue)); /* mark: before */
    }
}

static void *release(void *event)
{
    pause_for(15);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE)); /* mark: set */
    return NULL;
}

static void user_event(void)
{
    for (int i = 0; i < 110; i++) {
        cl_event event = clCreateUserEvent(app.context, NULL);
        pthread_t thread;
        cl_uint word;
        app_check(pthread_create(&thread, NULL, release, event), "pthread_create");
        CHECK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, 4, &word, 1, &event, NULL)); /* mark: read */
        pthread_join(thread, NULL);
        CHECK(clReleaseEvent(event));
    }
}

static void endless(void)
{
    cl_kernel kernel = kernel_of("kernel void advance(volatile global uint *data) { while (!data[0]); }", "");
    LAUNCH(kernel, 32, NULL); /* mark: endless */
    alarm(3);
    CHECK(clFinish(app.queue));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"same-name", same_name}, {"slow-host", slow_host}, {"user-event", user_event}, {"endless", endless}};
    static cl_uint zeros[ITEMS];
    app_check(argc != 2, "the arguments");
    app = app_open(CL_QUEUE_PROFILING_ENABLE);
    buffer = clCreateBuffer(app.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0)
            cases[i].run();
    }
    printf("%lld\n", own_ns);
    return 0;
}
