/* Usage: habits FAULT [mended]
 * An application with one bad habit, or its twin that gets the same work done without it.
 * "own-times" instead prints the device time of each of its launches, from its own events. */
#include "tests/common/programs/app.h"

#include <time.h>

#define EIGHT(p) int p##0, int p##1, int p##2, int p##3, int p##4, int p##5, int p##6, int p##7
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)
#define WIDE_ARGUMENTS 40
#define ITEMS 4096
/* Long enough to be worth a launch on any processor. */
#define LONG_RUN 1000
#define HEALTHY_SECONDS 1.5

static const char source[] =
    "kernel void work(global uint *data, int rounds) {\n"
    "    uint x = data[get_global_id(0)];\n"
    "    for (int i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 2654435761u + i;\n"
    "    data[get_global_id(0)] = x;\n"
    "}\n"
    "kernel void wide(" EXPANDED(EIGHT(a), EIGHT(b), EIGHT(c), EIGHT(d), EIGHT(e)) ", global int *data) {\n"
                                                                                   "    data[0] = a0 + e7;\n"
                                                                                   "}\n";

static struct app app;
static cl_program program;
static cl_mem buffer;

static cl_kernel worker(int rounds)
{
    cl_kernel kernel = app_kernel(program, "work");
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    return kernel;
}

static void launch(cl_kernel kernel, size_t items, cl_event *event)
{
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &items, NULL, 0, NULL, event));
}

static void launch_many(int rounds, size_t items, int launches, bool wait)
{
    cl_kernel kernel = worker(rounds);
    for (int i = 0; i < launches; i++) {
        launch(kernel, items, NULL);
        if (wait)
            CHECK(clFinish(app.queue));
    }
    CHECK(clReleaseKernel(kernel));
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void healthy(bool mended)
{
    /* A busy machine may hold up a first launch as a compiler would. That must be a small part of the run,
     * so run for some time, and for longer the less of the processor we get. */
    cl_kernel kernel = worker(5 * LONG_RUN);
    double until = seconds(CLOCK_MONOTONIC) + HEALTHY_SECONDS;
    double until_used = seconds(CLOCK_PROCESS_CPUTIME_ID) + HEALTHY_SECONDS;
    for (int launches = 0; launches < 60 || seconds(CLOCK_MONOTONIC) < until ||
                           seconds(CLOCK_PROCESS_CPUTIME_ID) < until_used;) {
        do
            launch(kernel, ITEMS, NULL);
        while (++launches % 20);
        CHECK(clFinish(app.queue));
    }
    CHECK(clReleaseKernel(kernel));
}

static void launch_bound(bool mended)
{
    launch_many(mended ? 5000 : 1, 1, mended ? 10 : 50000, false);
}

static void sync_after_every_launch(bool mended)
{
    launch_many(1, 1, 1000, !mended);
}

/* Only warm caches mend this one. TEST_IDLE_MS makes the run longer. */
static void first_launch(bool mended)
{
    const char *idle = getenv("TEST_IDLE_MS");
    long ms = idle ? strtol(idle, NULL, 10) : 0;
    launch_many(1, ITEMS, 20, true);
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static void unchanged_arguments(bool mended)
{
    cl_kernel kernel = app_kernel(program, "wide");
    CHECK(clSetKernelArg(kernel, WIDE_ARGUMENTS, sizeof buffer, &buffer));
    for (int i = 0; i < 10000; i++) {
        for (int index = 0; index < WIDE_ARGUMENTS && (i == 0 || !mended); index++)
            CHECK(clSetKernelArg(kernel, index, sizeof index, &index));
        launch(kernel, 1, NULL);
    }
    CHECK(clReleaseKernel(kernel));
}

static void kernel_churn(bool mended)
{
    for (int i = 0; i < (mended ? 1 : 2000); i++)
        launch_many(1, 1, mended ? 2000 : 1, false);
}

static void repeated_build(bool mended)
{
    for (int i = 0; i < 10; i++) {
        if (!mended) {
            CHECK(clReleaseProgram(program));
            program = app_build(&app, source, "");
        }
        launch_many(1, 1, 1, true);
    }
}

static void small_transfers(bool mended)
{
    static cl_uint data[ITEMS];
    size_t piece = mended ? sizeof data : sizeof data[0];
    for (size_t at = 0; at < sizeof data; at += piece)
        CHECK(clEnqueueWriteBuffer(app.queue, buffer, CL_TRUE, at, piece, (char *)data + at, 0, NULL, NULL));
    launch_many(1, 1, 1, false);
}

static void own_times(bool mended)
{
    cl_kernel kernel = worker(LONG_RUN / 4);
    cl_event events[101];
    for (int i = 0; i < 101; i++)
        launch(kernel, ITEMS, &events[i]);
    CHECK(clFinish(app.queue));
    for (int i = 0; i < 101; i++) {
        cl_ulong start, end;
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%llu\n", (unsigned long long)(end - start));
        CHECK(clReleaseEvent(events[i]));
    }
    CHECK(clReleaseKernel(kernel));
}

static const struct habit {
    const char *name;
    void (*run)(bool mended);
} habits[] = {
    {"healthy", healthy},
    {"launch-bound", launch_bound},
    {"sync-after-every-launch", sync_after_every_launch},
    {"first-launch", first_launch},
    {"unchanged-args", unchanged_arguments},
    {"kernel-churn", kernel_churn},
    {"repeated-build", repeated_build},
    {"small-transfers", small_transfers},
    {"own-times", own_times},
    {NULL, NULL},
};

int main(int argc, char **argv)
{
    const struct habit *habit = habits;
    while (habit->name && (argc < 2 || strcmp(habit->name, argv[1]) != 0))
        habit++;
    if (!habit->name) {
        fputs("usage: habits FAULT [mended]\n", stderr);
        return 2;
    }
    app = app_open(habit->run == own_times ? CL_QUEUE_PROFILING_ENABLE : 0);
    program = app_build(&app, source, "");
    buffer = app_buffer(&app, ITEMS * sizeof(cl_uint));
    habit->run(argc > 2);
    CHECK(clFinish(app.queue));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
