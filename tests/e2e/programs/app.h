/* What the test applications share. They print what they observe, and exit with 1 on an unexpected error. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl_icd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct app {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
};

static inline void app_check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed: %d\n", what, status);
        exit(1);
    }
}

#define CHECK(call) app_check(call, #call)

/* The first platform whose name holds $TEST_PLATFORM. Some loaders list every driver, whatever they are told.
 */
static inline cl_platform_id app_platform(void)
{
    const char *wanted = getenv("TEST_PLATFORM");
    cl_platform_id platforms[16];
    cl_uint count;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256];
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (!wanted || strstr(name, wanted))
            return platforms[i];
    }
    app_check(CL_INVALID_PLATFORM, "finding a platform");
    return NULL;
}

static inline struct app app_open(cl_command_queue_properties properties)
{
    struct app app = {.platform = app_platform()};
    cl_int status;
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 1, &app.device, NULL));
    app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    app.queue = clCreateCommandQueue(app.context, app.device, properties, &status);
    app_check(status, "clCreateCommandQueue");
    return app;
}

static inline void app_close(struct app *app)
{
    CHECK(clReleaseCommandQueue(app->queue));
    CHECK(clReleaseContext(app->context));
}

static inline cl_program app_build(const struct app *app, const char *source, const char *options)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(app->context, 1, &source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

static inline cl_kernel app_kernel(cl_program program, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    app_check(status, "clCreateKernel");
    return kernel;
}

static inline cl_mem app_buffer(const struct app *app, size_t size)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(app->context, CL_MEM_READ_WRITE, size, NULL, &status);
    app_check(status, "clCreateBuffer");
    return buffer;
}
