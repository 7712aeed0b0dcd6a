/* A family of programs, one for each number, and what the fault tests observe of one. */
#pragma once

#include "tests/common/programs/app.h"

static inline const char *probe_setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

/* $TEST_PRELUDE goes before the source. */
static inline cl_program probe_create(const struct app *app, long number)
{
    char source[512];
    cl_int status;
    snprintf(source, sizeof source,
             "\nkernel __attribute__((reqd_work_group_size(1,1,1))) void probe(global ulong *out, int n)\n"
             "{ *out = %ld + n; }\n"
             "kernel void scratch(global ulong *out, local int *space) { *out = 1; }\n",
             number);
    const char *pieces[] = {probe_setting("TEST_PRELUDE", ""), source};
    cl_program program = clCreateProgramWithSource(app->context, 2, pieces, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    return program;
}

static inline cl_program probe_build(const struct app *app, long number)
{
    cl_program program = probe_create(app, number);
    CHECK(clBuildProgram(program, 0, NULL, getenv("TEST_OPTIONS"), NULL, NULL));
    return program;
}

static inline void probe_launch(const struct app *app, cl_kernel kernel, cl_mem out, cl_int n)
{
    const size_t one = 1;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof n, &n));
    CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
}

static inline cl_ulong probe_read(const struct app *app, cl_mem out)
{
    cl_ulong result;
    CHECK(clEnqueueReadBuffer(app->queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    return result;
}

/* Creates the kernel, launches it, and releases it. */
static inline cl_ulong probe_run(const struct app *app, cl_program program, cl_int n)
{
    cl_mem out = app_buffer(app, sizeof(cl_ulong));
    cl_kernel kernel = app_kernel(program, "probe");
    probe_launch(app, kernel, out, n);
    cl_ulong result = probe_read(app, out);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    return result;
}

struct probe_scenario {
    const char *name;
    void (*play)(void);
};

/* The main function of a program with several scenarios. Their list ends with an empty one. */
static inline int probe_play(struct app *app, const struct probe_scenario *scenario, const char *name)
{
    while (scenario->name && strcmp(scenario->name, name) != 0)
        scenario++;
    if (!scenario->name) {
        fprintf(stderr, "there is no scenario '%s'\n", name);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    *app = app_open(0);
    scenario->play();
    app_close(app);
    return 0;
}
