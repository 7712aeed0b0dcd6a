/* Makes a program for a GPU that is not there, and prints all that can be seen of it without running it.
 *
 * Usage: gpuless build|link [OPTIONS]
 *        gpuless subset        builds for one of two offline devices, and then for both */
#include "tests/api/programs/api/scenario.h"

struct app app;

static const char *source =
    "float twice(float x) { return 2 * x; }\n"
    "kernel __attribute__((vec_type_hint(float))) void k(global float *out)\n"
    "{ local float tile[16]; tile[get_local_id(0)] = out[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  out[get_global_id(0)] = twice(tile[0]); }\n";

static cl_program from_source(cl_context context)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    return program;
}

static void show_binary(cl_program program)
{
    size_t size;
    cl_int status;
    unsigned long sum = 0;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    for (size_t i = 0; i < size; i++)
        sum = sum * 131 + binary[i];
    printf("binary: %zu bytes, %lx\n", size, sum);
    cl_program loaded = clCreateProgramWithBinary(app.context, 1, &app.device, &size,
                                                  (const unsigned char **)&binary, NULL, &status);
    app_check(status, "clCreateProgramWithBinary");
    CHECK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    CHECK(clReleaseKernel(app_kernel(loaded, "k")));
    CHECK(clReleaseProgram(loaded));
    free(binary);
}

/* Only OpenCL C 2.0 allows a last group that is smaller than the others. */
static void show_launches(cl_kernel kernel)
{
    const size_t group = 16, even = 96, uneven = 100;
    cl_mem out = app_buffer(&app, 4096);
    CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &even, &group, 0, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &uneven, &group, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
    CHECK(clReleaseMemObject(out));
}

static void show(cl_program program)
{
    observe_name(program, "the program");
    observe_program("made", program, app.device);
    cl_kernel kernel = app_kernel(program, "k");
    observe_kernel("k", kernel, app.device);
    if (app.queue)
        show_launches(kernel);
    CHECK(clReleaseKernel(kernel));
    show_binary(program);
    CHECK(clReleaseProgram(program));
}

static cl_program compile_and_link(const char *options)
{
    cl_int status;
    cl_program object = from_source(app.context);
    CHECK(clCompileProgram(object, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
    observe_build("compiled", object, app.device);
    cl_program program = clLinkProgram(app.context, 0, NULL, NULL, 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    CHECK(clReleaseProgram(object));
    return program;
}

static void build_for_a_subset(void)
{
    const cl_device_id both[] = {app.device, app_open_offline(app.platform, "gfx1031").device};
    cl_context_properties properties[8];
    cl_int status;
    CHECK(clGetContextInfo(app.context, CL_CONTEXT_PROPERTIES, sizeof properties, properties, NULL));
    cl_context context = clCreateContext(properties, 2, both, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    cl_program program = from_source(context);
    for (int round = 0; round < 2; round++) {
        cl_uint count;
        CHECK(clBuildProgram(program, round ? 0 : 1, round ? NULL : both, NULL, NULL, NULL));
        CHECK(clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL));
        printf("devices: %u\n", count);
    }
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    app = app_open(0);
    observe_name(app.context, "the context");
    observe_name(app.device, "the device");
    if (strcmp(argv[1], "subset") == 0)
        build_for_a_subset();
    else if (strcmp(argv[1], "link") == 0)
        show(compile_and_link(argv[2]));
    else
        show(app_build(&app, source, argv[2]));
    app_close(&app);
    return 0;
}
