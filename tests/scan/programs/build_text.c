/* build_text SOURCE OPTIONS: builds a source, and launches its kernel `k` with one buffer. Prints the first
 * int, the options, the source and the log as the program gives them back, each followed by a form feed. With
 * TEST_WANDER set, SIGCONT makes it change to that folder and back. TEST_GROUP is the work-group's size.
 * With TEST_REPLACEMENT, it first builds and launches once more, and then moves that file to v.h. */
#include "tests/common/programs/app.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const char *elsewhere, *by_descriptor;

static void wander(int number)
{
    int here = open(".", O_RDONLY);
    /* Each of the two functions must be noticed by itself. */
    if (by_descriptor ? fchdir(open(elsewhere, O_RDONLY)) != 0 || fchdir(here) != 0
                      : chdir(elsewhere) != 0 || chdir("..") != 0)
        _exit(3);
    close(here);
}

static int launch(const struct app *app, cl_program program)
{
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem out = app_buffer(app, sizeof(int));
    int value = 0;
    const char *asked = getenv("TEST_GROUP");
    size_t group = asked ? strtoul(asked, NULL, 10) : 1;
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &group, &group, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(app->queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    return value;
}

int main(int argc, char **argv)
{
    static char text[65536];
    by_descriptor = getenv("TEST_FCHDIR");
    elsewhere = getenv("TEST_WANDER");
    if (elsewhere)
        signal(SIGCONT, wander);
    struct app app = app_open(0);
    const char *replacement = getenv("TEST_REPLACEMENT");
    if (replacement) {
        cl_program earlier = app_build(&app, argv[1], argv[2]);
        launch(&app, earlier);
        CHECK(clReleaseProgram(earlier));
        CHECK(rename(replacement, "v.h"));
    }
    cl_program program = app_build(&app, argv[1], argv[2]);
    printf("%d\f", app.queue ? launch(&app, program) : 0);
    CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    printf("%s\f", text);
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
