/* Takes a driver through all that the cache replaces or relies on: a build, a compile and link, a load of the
 * binary, and a launch. */
#include "tests/e2e/programs/app.h"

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

static cl_program compile_and_link(const struct app *app)
{
    cl_int status;
    cl_program object = clCreateProgramWithSource(app->context, 1, &source, NULL, &status);
    CHECK(clCompileProgram(object, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(app->context, 0, NULL, "", 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    CHECK(clReleaseProgram(object));
    return program;
}

int main(void)
{
    struct app app = app_open(0);
    cl_program built = app_build(&app, source, "");
    launch(&app, load_binary_of(&app, built));
    launch(&app, built);
    CHECK(clReleaseProgram(compile_and_link(&app)));
    app_close(&app);
    return 0;
}
