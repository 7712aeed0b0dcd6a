/* Takes a driver through all that the cache replaces or relies on: a build, a compile and link, a load of the
 * binary, and a launch. With "launch" it only builds and launches, and with "context" it only opens one. */
#include "tests/common/programs/app.h"
#include "tests/common/programs/settle.h"

static const char *source = "kernel void k(global float *out) { out[0] = sin(out[1]); }";

static void launch(const struct app *app, cl_program program)
{
    cl_kernel kernel = app_kernel(program, "k");
    if (app->queue) {
        cl_mem out = app_buffer(app, 64);
        CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
        CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
        CHECK(clFinish(app->queue));
        CHECK(clReleaseMemObject(out));
    }
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}

static cl_program load_binary_of(const struct app *app, cl_program built)
{
    size_t size;
    cl_int status;
    CHECK(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program program = clCreateProgramWithBinary(app->context, 1, &app->device, &size,
                                                   (const unsigned char **)&binary, NULL, &status);
    app_check(status, "clCreateProgramWithBinary");
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    free(binary);
    return program;
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "all";
    struct app app = app_open(0);
    cl_program built = strcmp(part, "context") == 0 ? NULL : app_build(&app, source, "");
    if (strcmp(part, "all") == 0) {
        launch(&app, load_binary_of(&app, built));
        CHECK(clReleaseProgram(app_compile_and_link(&app, source, "")));
    }
    if (built)
        launch(&app, built);
    settle();
    app_close(&app);
    return 0;
}
