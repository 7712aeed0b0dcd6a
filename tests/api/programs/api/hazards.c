/* Programs on which a driver's binary, its own cache or one of its queries is known to go wrong. */
#include "tests/api/programs/api/scenario.h"

static void long_kernel_names(void)
{
    for (int length = 512; length <= 2048; length *= 4) {
        char *name = calloc((size_t)length + 1, 1), *source;
        memset(name, 'n', (size_t)length);
        app_check(asprintf(&source, "kernel void %s(global int *out) { out[0] = %d; }", name, length) < 0,
                  "asprintf");
        cl_program program = app_build(&app, source, NULL);
        cl_kernel kernel = app_kernel(program, name);
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
        CHECK(clReleaseProgram(program));
        free(source);
        free(name);
    }
}

static void no_kernels(void)
{
    cl_program program = app_build(&app, "int twice(int value) { return 2 * value; }\n", NULL);
    cl_uint count = 9;
    observe_program("without kernels", program, app.device);
    SHOW(clCreateKernelsInProgram(program, 0, NULL, &count));
    SHOW(count);
    CHECK(clReleaseProgram(program));
}

/* Argument: the object's options. From OpenCL C 2.0 on, some drivers let the last work-group be smaller. */
static void uneven_groups_after_a_link(void)
{
    cl_int status;
    cl_program object = step_source(app.context, STORES("1"));
    CHECK(clCompileProgram(object, 0, NULL, scenario_arguments[0], 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(app.context, 0, NULL, "", 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem out = step_output(app.context);
    CHECK(step_set_buffer(kernel, 0, out));
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &(size_t){100}, &(size_t){16}, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseProgram(object));
}

/* Arguments: the header's path, and the options if any. */
static void header_without_a_folder(void)
{
    char *source, options[256] = "";
    app_check(asprintf(&source, "#include \"%s\"\n" STORES("VALUE"), scenario_arguments[0]) < 0, "asprintf");
    cl_program program = app_build(&app, source, scenario_arguments[1]);
    CHECK(
        clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL));
    printf("%d [%s]\n", step_run(program), options);
    CHECK(clReleaseProgram(program));
    free(source);
}

const struct scenario hazard_scenarios[] = {
    {"long_kernel_names", long_kernel_names},
    {"no_kernels", no_kernels},
    {"uneven_groups_after_a_link", uneven_groups_after_a_link},
    {"header_without_a_folder", header_without_a_folder},
    {0},
};
