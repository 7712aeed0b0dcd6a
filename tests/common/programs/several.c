/* several apart|together OPTIONS SOURCE...: builds each source, in turn or on a thread each, and prints what
 * its kernel `k` stores at each of two rounds of launches.
 *
 * several subset OPTIONS SOURCE: only builds, for the first of two devices. With a shell command after the
 * source, it builds for both and runs that first, and in the end launches on the second device.
 *
 * several again SOURCE STEP...: builds one program object with each step as its options, and launches it. A
 * step that starts with "compile " only compiles, and one that starts with "run " is a shell command. */
#include "app.h"
#include "settle.h"

#include <pthread.h>

#define MAX_PROGRAMS 8

static struct app app;
static const char *options;

static void launch(const struct app *on, cl_program program)
{
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem out = app_buffer(on, sizeof(int));
    int value = 0;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(on->queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(on->queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    printf("%d\n", value);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    settle();
    CHECK(clFinish(on->queue));
}

static void *build(void *source)
{
    return app_build(&app, source, options);
}

static void build_again(const char *source, char **steps)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(app.context, 1, &source, NULL, &status);
    CHECK(status);
    for (; *steps; steps++) {
        if (strncmp(*steps, "run ", 4) == 0) {
            app_check(system(*steps + 4), *steps);
        } else if (strncmp(*steps, "compile ", 8) == 0) {
            CHECK(clCompileProgram(program, 0, NULL, *steps + 8, 0, NULL, NULL, NULL, NULL));
        } else {
            CHECK(clBuildProgram(program, 0, NULL, *steps, NULL, NULL));
            launch(&app, program);
        }
    }
    CHECK(clReleaseProgram(program));
}

static void build_for_one_of_two(const char *source, const char *command)
{
    cl_device_id devices[2];
    cl_int status;
    CHECK(clGetDeviceIDs(app_platform(), CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    cl_context context = clCreateContext(NULL, 2, devices, NULL, NULL, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(status);
    if (command) {
        CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
        app_check(system(command), command);
    }
    CHECK(clBuildProgram(program, 1, devices, options, NULL, NULL));
    if (command) {
        struct app second = {.context = context, .device = devices[1]};
        second.queue = clCreateCommandQueue(context, devices[1], 0, &status);
        CHECK(status);
        launch(&second, program);
        CHECK(clReleaseCommandQueue(second.queue));
    }
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_PROGRAMS];
    void *programs[MAX_PROGRAMS];
    app_check(argc < 4 || argc > 3 + MAX_PROGRAMS, "arguments");
    app = app_open(0);
    options = argv[2];
    bool together = strcmp(argv[1], "together") == 0;
    int count = 0;
    if (strcmp(argv[1], "again") == 0)
        build_again(argv[2], argv + 3);
    else if (strcmp(argv[1], "subset") == 0)
        build_for_one_of_two(argv[3], argv[4]);
    else
        count = argc - 3;
    for (int i = 0; together && i < count; i++)
        app_check(pthread_create(&threads[i], NULL, build, argv[3 + i]), "pthread_create");
    for (int i = 0; together && i < count; i++)
        app_check(pthread_join(threads[i], &programs[i]), "pthread_join");
    for (int i = 0; i < count; i++) {
        if (!together)
            programs[i] = build(argv[3 + i]);
        launch(&app, programs[i]);
    }
    for (int i = 0; i < count; i++) {
        launch(&app, programs[i]);
        CHECK(clReleaseProgram(programs[i]));
    }
    app_close(&app);
    return 0;
}
