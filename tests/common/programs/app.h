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

/* AMD's driver compiles for GPUs that are not there. Such a device has no queue. */
static inline struct app app_open_offline(cl_platform_id platform, const char *wanted)
{
    const cl_context_properties offline[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                             0x403F /* CL_CONTEXT_OFFLINE_DEVICES_AMD */, 1, 0};
    struct app app = {.platform = platform};
    cl_device_id devices[256];
    size_t size;
    cl_int status;
    cl_context all = clCreateContextFromType(offline, CL_DEVICE_TYPE_ALL, NULL, NULL, &status);
    app_check(status, "clCreateContextFromType");
    CHECK(clGetContextInfo(all, CL_CONTEXT_DEVICES, sizeof devices, devices, &size));
    for (size_t i = 0; i < size / sizeof *devices && !app.device; i++) {
        char name[128];
        CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        app.device = strcmp(name, wanted) == 0 ? devices[i] : NULL;
    }
    app.context = clCreateContext(offline, 1, &app.device, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    CHECK(clReleaseContext(all));
    return app;
}

static inline struct app app_open(cl_command_queue_properties properties)
{
    struct app app = {.platform = app_platform()};
    const char *offline = getenv("TEST_OFFLINE_DEVICE");
    cl_int status;
    if (offline)
        return app_open_offline(app.platform, offline);
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 1, &app.device, NULL));
    app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    app.queue = clCreateCommandQueue(app.context, app.device, properties, &status);
    app_check(status, "clCreateCommandQueue");
    return app;
}

static inline void app_close(struct app *app)
{
    if (app->queue)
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

static inline cl_program app_compile_and_link(const struct app *app, const char *source, const char *options)
{
    cl_int status;
    cl_program object = clCreateProgramWithSource(app->context, 1, &source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    CHECK(clCompileProgram(object, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(app->context, 0, NULL, "", 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    CHECK(clReleaseProgram(object));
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
