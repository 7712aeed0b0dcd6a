/* What a program and its kernels say about themselves, including all that a binary forgets. */
#include "tests/api/programs/api/scenario.h"

static const char described[] =
    "typedef struct { int a; float b; } pair;\n"
    "kernel __attribute__((reqd_work_group_size(4, 1, 1))) __attribute__((vec_type_hint(float4)))\n"
    "void k(global int *restrict out, constant float *table, local volatile short *scratch, pair both)\n"
    "{ local int tile[16]; tile[get_local_id(0)] = both.a; barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  out[0] = tile[3] + table[0] + scratch[0]; }\n"
    "kernel __attribute__((work_group_size_hint(2, 2, 1)))\n"
    "void pictures(read_only image2d_t from, sampler_t how, write_only image2d_t to)\n"
    "{ write_imagef(to, (int2)0, read_imagef(from, how, (int2)0)); }\n"
    "kernel void bare(void) {}\n";

/* Argument: the options, if any. */
static void queries(void)
{
    cl_program program = step_source(app.context, described);
    observe_name(program, "the program");
    observe_build("new", program, app.device);
    CHECK(clBuildProgram(program, 0, NULL, scenario_arguments[0], NULL, NULL));
    observe_program("built", program, app.device);
    const char *const names[] = {"k", "pictures", "bare"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        cl_kernel kernel = app_kernel(program, names[i / 2]);
        observe_kernel(names[i / 2], kernel, i % 2 ? NULL : app.device);
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseProgram(program));
}

static void references(void)
{
    cl_program program = step_source(app.context, STORES("1"));
    observe_references("new", program);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    observe_references("built", program);
    CHECK(clRetainProgram(program));
    observe_references("retained", program);
    CHECK(clReleaseProgram(program));
    for (int round = 0; round < 2; round++) {
        cl_kernel first = app_kernel(program, "k"), second = app_kernel(program, "k");
        observe_references("two kernels", program);
        CHECK(clReleaseKernel(first));
        observe_references("one kernel", program);
        CHECK(clReleaseKernel(second));
        observe_references("no kernel", program);
    }
    CHECK(clReleaseProgram(program));
}

static void warnings(void)
{
    cl_program program =
        app_build(&app, "#warning mind the gap\n" STORES("2"), "-DUNUSED=1   -cl-mad-enable");
    observe_build("warned", program, app.device);
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

static cl_int creation_status(cl_program program, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (kernel)
        CHECK(clReleaseKernel(kernel));
    return status;
}

/* Each wrong call would be a hit if it were right. */
static void invalid_calls(void)
{
    const char *source = STORES("3"), *nothing = NULL;
    cl_int status;
    cl_uint count;
    cl_kernel kernel;
    SHOW(clCreateProgramWithSource(app.context, 0, &source, NULL, &status) ? 0 : status);
    if (step_harsh())
        SHOW(clCreateProgramWithSource(app.context, 1, NULL, NULL, &status) ? 0 : status);
    SHOW(clCreateProgramWithSource(app.context, 1, &nothing, NULL, &status) ? 0 : status);
    SHOW(clCreateProgramWithSource(NULL, 1, &source, NULL, &status) ? 0 : status);
    cl_program program = step_source(app.context, source);
    SHOW(creation_status(program, "k"));
    SHOW(clCreateKernelsInProgram(program, 0, NULL, &count));
    SHOW(clBuildProgram(NULL, 0, NULL, NULL, NULL, NULL));
    SHOW(clBuildProgram(program, 1, NULL, NULL, NULL, NULL));
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, &count));
    observe_build("refused", program, app.device);
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    SHOW(creation_status(program, "k"));
    SHOW(creation_status(program, "K"));
    SHOW(creation_status(program, ""));
    SHOW(creation_status(program, NULL));
    SHOW(creation_status(NULL, "k"));
    SHOW(clCreateKernelsInProgram(program, 0, &kernel, NULL));
    SHOW(clGetProgramInfo(NULL, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL));
    SHOW(clGetProgramBuildInfo(program, NULL, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL));
    SHOW(clRetainProgram(NULL));
    SHOW(clReleaseProgram(NULL));
    SHOW(clRetainKernel(NULL));
    SHOW(clReleaseKernel(NULL));
    SHOW(step_set_int(NULL, 0, 0));
    if (step_harsh())
        SHOW(step_launch(app.queue, NULL));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));

    program = step_source(app.context, source);
    SHOW(clBuildProgram(program, 0, &app.device, NULL, NULL, NULL));
    CHECK(clReleaseProgram(program));
}

/* Argument: the file to write. */
static void save_binary(void)
{
    cl_program program = app_build(&app, STORES("4"), NULL);
    size_t size = 0, size_out = 0;
    SHOW(step_run(program));
    SHOW(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size - 1, &size, NULL));
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, &size_out));
    SHOW(size_out);
    unsigned char *binary = calloc(size + 1, 1);
    SHOW(clGetProgramInfo(program, CL_PROGRAM_BINARIES, 0, NULL, &size_out));
    SHOW(size_out);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    SHOW(binary[size]);
    step_write_file(scenario_arguments[0], binary, size);
    free(binary);
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

/* Argument: the file to read. */
static void load_binary(void)
{
    size_t size;
    cl_int status;
    unsigned char *binary = (unsigned char *)step_read_file(scenario_arguments[0], &size);
    cl_program program = clCreateProgramWithBinary(app.context, 1, &app.device, &size,
                                                   (const unsigned char **)&binary, NULL, &status);
    app_check(status, "clCreateProgramWithBinary");
    free(binary);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    SHOW(step_run(program));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

const struct scenario query_scenarios[] = {
    {"queries", queries},
    {"references", references},
    {"warnings", warnings},
    {"invalid_calls", invalid_calls},
    {"save_binary", save_binary},
    {"load_binary", load_binary},
    {0},
};
