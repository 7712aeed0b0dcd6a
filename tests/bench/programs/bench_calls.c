/* Times clSetKernelArg and empty launches, in many short batches.
 *
 * A driver's own time differs between two processes by more than a shim adds. So batches through the API
 * alternate with batches straight through the driver's dispatch table, which no loader, layer or preload
 * sees. The `over` figures are the median difference within such pairs.
 *
 * Each way goes first in every other pair. So two lines launch through one function, which only stacks can
 * tell apart: the dear case for call sites. With `one-line`, the API always goes first. */
#include "bench.h"

enum {
    SET_BATCH = 256,
    LAUNCH_BATCH = 64,
    STREAM_BATCH = 512,
    LONG_RUN = 250000
};

struct subject {
    struct app app;
    cl_kernel kernel;
    cl_mem buffer;
    bool one_line;
};

/* Nanoseconds per call. */
typedef double batch_function(const struct subject *subject, const cl_icd_dispatch *calls);

static double set_batch(const struct subject *subject, const cl_icd_dispatch *calls)
{
    uint64_t began = clock_now();
    for (int i = 0; i < SET_BATCH; i++)
        bench_set_arguments(calls->clSetKernelArg, subject->kernel, subject->buffer, i);
    return (double)(clock_now() - began) / (SET_BATCH * ARGUMENTS);
}

/* The time inside the calls alone. */
static double launch_batch(const struct subject *subject, const cl_icd_dispatch *calls)
{
    uint64_t began = clock_now();
    for (int i = 0; i < LAUNCH_BATCH; i++)
        bench_launch(calls->clEnqueueNDRangeKernel, &subject->app, subject->kernel);
    uint64_t ended = clock_now();
    CHECK(calls->clFinish(subject->app.queue));
    return (double)(ended - began) / LAUNCH_BATCH;
}

/* Prints two figures unless `name` is NULL, and returns how many batches went through the API. */
static size_t compare(const struct subject *subject, const char *name, batch_function *batch)
{
    const cl_icd_dispatch api = {.clSetKernelArg = clSetKernelArg,
                                 .clEnqueueNDRangeKernel = clEnqueueNDRangeKernel,
                                 .clFinish = clFinish};
    const cl_icd_dispatch *ways[] = {&api, *(const cl_icd_dispatch **)subject->kernel};
    struct samples whole = {0}, over = {0};
    for (uint64_t began = clock_now(); samples_wanted(&whole, began);) {
        double times[2];
        size_t first = subject->one_line ? 0 : whole.count % 2;
        times[first] = batch(subject, ways[first]);
        times[!first] = batch(subject, ways[!first]);
        samples_add(&whole, times[0]);
        samples_add(&over, times[0] - times[1]);
    }
    if (name)
        printf("\"%s_ns\": %.2f, \"%s_over_ns\": %.2f, ", name, samples_median(&whole), name,
               samples_median(&over));
    return whole.count;
}

/* Launches as an application feels them: with the wait, where device timing does part of its work. */
static size_t stream(const struct subject *subject)
{
    struct samples samples = {0};
    for (uint64_t began = clock_now(); samples_wanted(&samples, began);) {
        uint64_t start = clock_now();
        for (int i = 0; i < STREAM_BATCH; i++)
            bench_launch(clEnqueueNDRangeKernel, &subject->app, subject->kernel);
        CHECK(clFinish(subject->app.queue));
        samples_add(&samples, (double)(clock_now() - start) / STREAM_BATCH);
    }
    printf("\"stream_ns\": %.2f, ", samples_median(&samples));
    return samples.count;
}

int main(int argc, char **argv)
{
    bool streams = argc == 2 && !strcmp(argv[1], "stream");
    bool is_long = argc == 2 && !strcmp(argv[1], "long");
    bool one_line = argc == 2 && !strcmp(argv[1], "one-line");
    if (argc > 1 && !streams && !is_long && !one_line)
        bench_usage("bench_calls [stream|long|one-line]");

    struct subject subject = {.app = app_open(0), .one_line = one_line};
    cl_program program = bench_empty_program(&subject.app, 1);
    subject.kernel = app_kernel(program, "k0");
    subject.buffer = app_buffer(&subject.app, 64);
    bench_set_arguments(clSetKernelArg, subject.kernel, subject.buffer, 0);
    bench_launch(clEnqueueNDRangeKernel, &subject.app, subject.kernel);
    CHECK(clFinish(subject.app.queue));

    printf("{");
    size_t launches = streams ? stream(&subject) * STREAM_BATCH : 0;
    /* Stacks are taken ever more rarely, so the first launches from a place cost more than later ones. */
    for (bool counts = false; !counts;) {
        counts = !is_long || launches >= LONG_RUN;
        launches += compare(&subject, counts ? "launch" : NULL, launch_batch) * LAUNCH_BATCH;
    }
    compare(&subject, "set", set_batch);
    printf("\"launches\": %zu}\n", launches);

    CHECK(clReleaseKernel(subject.kernel));
    CHECK(clReleaseMemObject(subject.buffer));
    CHECK(clReleaseProgram(program));
    app_close(&subject.app);
    return 0;
}
