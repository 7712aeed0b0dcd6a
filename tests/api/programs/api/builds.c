/* clBuildProgram in each of its forms. */
#include "tests/api/programs/api/scenario.h"

#include <pthread.h>

static cl_int build(cl_program program, const char *options)
{
    return clBuildProgram(program, 0, NULL, options, NULL, NULL);
}

static void source_in_pieces(void)
{
    char tail[] = "5; }not part of it";
    const char *pieces[] = {"kernel void k(global int *out)", " { out[0] = 1", tail};
    for (int round = 0; round < 2; round++) {
        cl_program program = clCreateProgramWithSource(app.context, 3, pieces, (size_t[]){0, 13, 4}, NULL);
        /* The driver has made its copy by now. */
        tail[0]++;
        SHOW(build(program, NULL));
        observe_program("pieces", program, app.device);
        SHOW(step_run(program));
        CHECK(clReleaseProgram(program));
    }
}

static void rebuild(void)
{
    cl_program program = step_source(app.context, STORES("VALUE"));
    const char *const options[] = {"-DVALUE=1", "-DVALUE=2", "-DVALUE=1", "-DVALUE=1"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        SHOW(build(program, options[i]));
        observe_program(options[i], program, app.device);
        SHOW(step_run(program));
    }
    CHECK(clReleaseProgram(program));
}

static void rebuild_with_kernel_attached(void)
{
    cl_program program = app_build(&app, STORES("VALUE"), "-DVALUE=1");
    cl_kernel kernel = app_kernel(program, "k");
    SHOW(build(program, "-DVALUE=2"));
    SHOW(clCompileProgram(program, 0, NULL, "-DVALUE=2", 0, NULL, NULL, NULL, NULL));
    observe_build("refused", program, app.device);
    SHOW(step_run_kernel(app.queue, kernel));
    CHECK(clReleaseKernel(kernel));
    SHOW(step_run(program));
    SHOW(build(program, "-DVALUE=2"));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

/* Asks again and again, so that one call comes just as the driver lets the launch's kernel go. */
static void rebuild_as_a_launch_ends(void)
{
    cl_mem out = step_output(app.context);
    for (int round = 0; round < 20; round++) {
        cl_program program = app_build(
            &app, "kernel void k(volatile global int *out) { for (int i = 0; i < 500000; i++) *out += i; }",
            NULL);
        cl_kernel kernel = app_kernel(program, "k");
        CHECK(step_set_buffer(kernel, 0, out));
        CHECK(step_launch(app.queue, kernel));
        CHECK(clFlush(app.queue));
        CHECK(clReleaseKernel(kernel));
        cl_int status;
        do {
            status = build(program, NULL);
        } while (status == CL_INVALID_OPERATION);
        SHOW(status);
        CHECK(clFinish(app.queue));
        CHECK(clReleaseProgram(program));
    }
    CHECK(clReleaseMemObject(out));
}

static void rebuild_that_fails(void)
{
    cl_program program = step_source(app.context, STORES("VALUE"));
    const char *const options[] = {"-DVALUE=1", "-DVALUE=undeclared", "-DVALUE=1", "-no-such-option",
                                   "-DVALUE=1"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        SHOW(build(program, options[i]));
        observe_build(options[i], program, app.device);
        SHOW(step_run(program));
    }
    CHECK(clReleaseProgram(program));
}

struct notice {
    cl_program expected;
    _Atomic int calls;
    bool same_program;
    cl_build_status status;
};

static void CL_CALLBACK take_notice(cl_program program, void *data)
{
    struct notice *notice = data;
    notice->same_program = program == notice->expected;
    notice->calls++;
}

static void callbacks(void)
{
    const char *const sources[] = {STORES("6"), STORES("undeclared")};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct notice notice = {.expected = step_source(app.context, sources[i])};
        SHOW(clBuildProgram(notice.expected, 1, &app.device, NULL, take_notice, &notice));
        SHOW(step_await(&notice.calls));
        observe_build("notified", notice.expected, app.device);
        SHOW(step_run(notice.expected));
        CHECK(clReleaseProgram(notice.expected));
        SHOW(notice.same_program);
        SHOW(notice.calls);
    }
}

static void CL_CALLBACK use_program(cl_program program, void *data)
{
    struct notice *notice = data;
    CHECK(clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_STATUS, sizeof notice->status,
                                &notice->status, NULL));
    SHOW(step_run(program));
    notice->calls++;
}

static void callback_uses_the_program(void)
{
    struct notice notice = {.expected = step_source(app.context, STORES("7"))};
    CHECK(clBuildProgram(notice.expected, 0, NULL, NULL, use_program, &notice));
    app_check(!step_await(&notice.calls), "waiting for the callback");
    SHOW(notice.status);
    SHOW(step_run(notice.expected));
    CHECK(clReleaseProgram(notice.expected));
}

static cl_command_queue queue_on(cl_context context, cl_device_id device)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    app_check(status, "clCreateCommandQueue");
    return queue;
}

static void run_on_device(cl_context context, cl_device_id device, cl_program program)
{
    cl_command_queue queue = queue_on(context, device);
    observe_program("device", program, device);
    SHOW(step_run_on(queue, program));
    CHECK(clReleaseCommandQueue(queue));
}

static cl_context context_of_two(const cl_device_id devices[2])
{
    cl_int status;
    cl_context context = clCreateContext(NULL, 2, devices, NULL, NULL, &status);
    app_check(status, "clCreateContext");
    observe_name(context, "the context of two");
    observe_name(devices[0], "device 0");
    observe_name(devices[1], "device 1");
    return context;
}

static void build_for_both(const cl_device_id devices[2])
{
    cl_context context = context_of_two(devices);
    const cl_device_id reversed[] = {devices[1], devices[0]};
    const cl_device_id *const lists[] = {NULL, devices, reversed};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        cl_program program = step_source(context, STORES("8"));
        SHOW(clBuildProgram(program, lists[i] ? 2 : 0, lists[i], NULL, NULL, NULL));
        run_on_device(context, devices[0], program);
        run_on_device(context, devices[1], program);
        CHECK(clReleaseProgram(program));
    }
    CHECK(clReleaseContext(context));
}

static void two_devices(void)
{
    cl_device_id devices[2] = {0};
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    build_for_both(devices);
}

static void one_device_of_two(void)
{
    cl_device_id devices[2] = {0};
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    cl_context context = context_of_two(devices);
    for (int chosen = 0; chosen < 2; chosen++) {
        cl_program program = step_source(context, STORES("VALUE"));
        SHOW(clBuildProgram(program, 1, &devices[chosen], "-DVALUE=1", NULL, NULL));
        run_on_device(context, devices[chosen], program);
        observe_build("left out", program, devices[!chosen]);
        CHECK(clReleaseProgram(program));
    }
    CHECK(clReleaseContext(context));
}

static void one_device_after_the_other(void)
{
    cl_device_id devices[2] = {0};
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    cl_context context = context_of_two(devices);
    cl_program program = step_source(context, STORES("VALUE"));
    SHOW(clBuildProgram(program, 1, &devices[0], "-DVALUE=1", NULL, NULL));
    SHOW(clBuildProgram(program, 1, &devices[1], "-DVALUE=2", NULL, NULL));
    observe_build("built first", program, devices[0]);
    run_on_device(context, devices[1], program);
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
}

static void sub_devices(void)
{
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id parts[2];
    CHECK(clCreateSubDevices(app.device, halves, 2, parts, NULL));
    cl_context context = context_of_two(parts);
    cl_program program = step_source(context, STORES("9"));
    SHOW(build(program, NULL));
    run_on_device(context, parts[0], program);
    run_on_device(context, parts[1], program);
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseContext(context));
}

static void two_contexts(void)
{
    struct app other = app_open(0);
    cl_program here = app_build(&app, STORES("10"), NULL), there = app_build(&other, STORES("10"), NULL);
    SHOW(step_run(here));
    SHOW(step_run_on(other.queue, there));
    SHOW(step_run(here));
    cl_kernel kernel = app_kernel(there, "k");
    cl_mem out = step_output(other.context);
    CHECK(step_set_buffer(kernel, 0, out));
    SHOW(step_launch(app.queue, kernel));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseProgram(here));
    CHECK(clReleaseProgram(there));
    app_close(&other);
}

/* The second program's first launch comes after the first program is gone. */
static void twin_programs(void)
{
    cl_program first = app_build(&app, STORES("11"), NULL), second = app_build(&app, STORES("11"), NULL);
    SHOW(first == second);
    CHECK(clReleaseProgram(first));
    SHOW(step_run(second));
    cl_program third = app_build(&app, STORES("11"), NULL);
    SHOW(step_run(third));
    CHECK(clReleaseProgram(second));
    SHOW(step_run(third));
    CHECK(clReleaseProgram(third));
}

static void program_scope_variables(void)
{
    const char *source = "global int counter = 100;\n" STORES("++counter");
    const char *options = scenario_arguments[0] ? scenario_arguments[0] : "-cl-std=CL3.0";
    cl_program first = app_build(&app, source, options), second = app_build(&app, source, options);
    observe_program("with a variable", first, app.device);
    SHOW(step_run(first));
    SHOW(step_run(first));
    SHOW(step_run(second));
    CHECK(clReleaseProgram(first));
    cl_program third = app_build(&app, source, options);
    SHOW(step_run(third));
    SHOW(step_run(second));
    CHECK(clReleaseProgram(second));
    CHECK(clReleaseProgram(third));
}

static void *build_and_run(void *result)
{
    cl_command_queue queue = queue_on(app.context, app.device);
    cl_program program = app_build(&app, *(cl_int *)result % 2 ? STORES("13") : STORES("12"), NULL);
    *(cl_int *)result = step_run_on(queue, program);
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    return NULL;
}

static void builds_in_threads(void)
{
    pthread_t threads[4];
    cl_int results[] = {0, 1, 2, 3};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, build_and_run, &results[i]));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        CHECK(pthread_join(threads[i], NULL));
        SHOW(results[i]);
    }
}

const struct scenario build_scenarios[] = {
    {"source_in_pieces", source_in_pieces},
    {"rebuild", rebuild},
    {"rebuild_with_kernel_attached", rebuild_with_kernel_attached},
    {"rebuild_as_a_launch_ends", rebuild_as_a_launch_ends},
    {"rebuild_that_fails", rebuild_that_fails},
    {"callbacks", callbacks},
    {"callback_uses_the_program", callback_uses_the_program},
    {"two_devices", two_devices},
    {"one_device_of_two", one_device_of_two},
    {"one_device_after_the_other", one_device_after_the_other},
    {"sub_devices", sub_devices},
    {"two_contexts", two_contexts},
    {"twin_programs", twin_programs},
    {"program_scope_variables", program_scope_variables},
    {"builds_in_threads", builds_in_threads},
    {0},
};
