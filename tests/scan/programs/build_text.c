/* build_text SOURCE OPTIONS: builds a source, and launches its kernel `k` with one buffer. Prints the first
 * int, the options, the source and the log as the program gives them back, each followed by a form feed. With
 * TEST_WANDER set, SIGCONT makes it change to that folder and back. TEST_GROUP is the work-group's size. */
#include "tests/e2e/programs/app.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const char *elsewhere;

static void wander(int number)
{
    int here = open(".", O_RDONLY);
    if (chdir(elsewhere) != 0 || fchdir(here) != 0)
        _exit(3);
    close(here);
}

int main(int argc, char **argv)
{
    static char text[65536];
    elsewhere = getenv("TEST_WANDER");
    if (elsewhere)
        signal(SIGCONT, wander);
    struct app app = app_open(0);
    cl_program program = app_build(&app, argv[1], argv[2]);
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem out = app_buffer(&app, sizeof(int));
    int value = 0;
    size_t group = getenv("TEST_GROUP") ? strtoul(getenv("TEST_GROUP"), NULL, 10) : 1;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &group, &group, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(app.queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    printf("%d\f", value);
    CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
