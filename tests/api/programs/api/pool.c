/* A recycled kernel must look new, and have one owner. */
#include "tests/api/programs/api/scenario.h"

#include <pthread.h>

static const char adds[] = "kernel void k(global int *out, int a, int b) { out[0] = a + b; }\n";

static cl_int add(cl_command_queue queue, cl_kernel kernel, cl_int a, cl_int b)
{
    CHECK(step_set_int(kernel, 1, a));
    CHECK(step_set_int(kernel, 2, b));
    return step_run_kernel(queue, kernel);
}

/* Leaves a kernel in the pool that has all its arguments set. */
static void use_and_release(cl_program program)
{
    cl_kernel kernel = app_kernel(program, "k");
    SHOW(add(app.queue, kernel, 1000, 2000));
    CHECK(clReleaseKernel(kernel));
}

static void unset_arguments(void)
{
    cl_program program = app_build(&app, adds, NULL);
    use_and_release(program);
    cl_kernel kernel = app_kernel(program, "k");
    cl_event event = NULL;
    size_t one = 1;
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &one, NULL, 0, NULL, &event));
    SHOW(event != NULL);
    SHOW(clEnqueueTask(app.queue, kernel, 0, NULL, NULL));
    /* With two things wrong, the driver chooses the error. */
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 0, NULL, &one, NULL, 0, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &one, NULL, 1, NULL, NULL));
    SHOW(step_launch(NULL, kernel));
    SHOW(step_set_int(kernel, 1, 1));
    SHOW(step_set_int(kernel, 1, 2));
    SHOW(step_run_kernel(app.queue, kernel));
    SHOW(clSetKernelArg(kernel, 2, 1, "x"));
    SHOW(clSetKernelArg(kernel, 2, sizeof(cl_int), NULL));
    SHOW(step_set_int(kernel, 3, 1));
    SHOW(step_set_int(kernel, 1000000, 1));
    SHOW(step_run_kernel(app.queue, kernel));
    SHOW(step_set_int(kernel, 2, 3));
    SHOW(step_run_kernel(app.queue, kernel));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}

static cl_ulong local_memory(cl_kernel kernel)
{
    cl_ulong size;
    CHECK(clGetKernelWorkGroupInfo(kernel, app.device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof size, &size, NULL));
    return size;
}

static void local_arguments(void)
{
    cl_program program =
        app_build(&app,
                  "kernel void k(global int *out, local int *a, local int *b)\n"
                  "{ a[0] = 1; b[0] = 2; barrier(CLK_LOCAL_MEM_FENCE); out[0] = a[0] + b[0]; }",
                  NULL);
    for (size_t size = 4096; size >= 256; size /= 4) {
        cl_kernel kernel = app_kernel(program, "k");
        SHOW(local_memory(kernel));
        CHECK(clSetKernelArg(kernel, 1, size, NULL));
        SHOW(local_memory(kernel));
        CHECK(clSetKernelArg(kernel, 2, 2 * size, NULL));
        SHOW(local_memory(kernel));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseProgram(program));
}

static cl_uint references(cl_kernel kernel)
{
    cl_uint count;
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void retains(void)
{
    cl_program program = app_build(&app, adds, NULL);
    CHECK(clReleaseKernel(app_kernel(program, "k")));
    cl_kernel held = app_kernel(program, "k");
    SHOW(references(held));
    CHECK(step_set_int(held, 1, 1));
    CHECK(step_set_int(held, 2, 2));
    CHECK(clRetainKernel(held));
    SHOW(references(held));
    CHECK(clReleaseKernel(held));
    SHOW(references(held));
    cl_kernel other = app_kernel(program, "k");
    SHOW(other == held);
    SHOW(add(app.queue, other, 10, 20));
    SHOW(step_run_kernel(app.queue, held));
    CHECK(clReleaseKernel(other));
    CHECK(clReleaseKernel(held));
    CHECK(clReleaseProgram(program));
}

static void all_kernels(void)
{
    cl_program program = app_build(&app,
                                   "kernel void z(global int *out) { out[0] = 1; }\n" STORES(
                                       "2") "kernel void a(global int *out) { out[0] = 3; }\n",
                                   NULL);
    observe_name(program, "the program");
    for (int round = 0; round < 2; round++) {
        cl_kernel kernels[4] = {0};
        cl_uint count = 0;
        SHOW(clCreateKernelsInProgram(program, 0, NULL, &count));
        SHOW(count);
        SHOW(clCreateKernelsInProgram(program, 2, kernels, NULL));
        CHECK(clCreateKernelsInProgram(program, 4, kernels, round ? NULL : &count));
        SHOW(kernels[3] != NULL);
        cl_int status;
        SHOW(clCreateKernel(program, "extra", &status) != NULL);
        SHOW(status);
        for (cl_uint i = 0; i < count; i++) {
            observe_kernel("one of all", kernels[i], app.device);
            SHOW(step_launch(app.queue, kernels[i]));
            SHOW(step_run_kernel(app.queue, kernels[i]));
            CHECK(clReleaseKernel(kernels[i]));
        }
        SHOW(step_run(program));
    }
    CHECK(clReleaseProgram(program));
}

static cl_kernel clone_of(cl_kernel kernel)
{
    cl_int status;
    cl_kernel clone = clCloneKernel(kernel, &status);
    app_check(status, "clCloneKernel");
    return clone;
}

static void clones(void)
{
    cl_program program = app_build(&app, adds, "-cl-kernel-arg-info");
    observe_name(program, "the program");
    use_and_release(program);
    cl_kernel original = app_kernel(program, "k");
    CHECK(step_set_int(original, 1, 1));
    cl_kernel half_set = clone_of(original);
    CHECK(step_set_int(original, 2, 2));
    cl_kernel all_set = clone_of(original);
    CHECK(clReleaseKernel(original));
    use_and_release(program);
    observe_kernel("clone", half_set, app.device);
    SHOW(step_run_kernel(app.queue, half_set));
    CHECK(step_set_int(half_set, 2, 40));
    SHOW(step_run_kernel(app.queue, half_set));
    SHOW(step_run_kernel(app.queue, all_set));
    CHECK(clReleaseKernel(half_set));
    CHECK(clReleaseKernel(all_set));
    SHOW(step_run(program));
    CHECK(clReleaseProgram(program));
}

/* Each kernel is released, and its handle given out again, while its launch still waits. */
static void launches_in_flight(void)
{
    cl_program program = app_build(&app, adds, NULL);
    cl_event gate = clCreateUserEvent(app.context, NULL);
    cl_mem outputs[8];
    size_t one = 1;
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        outputs[i] = step_output(app.context);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        cl_kernel kernel = app_kernel(program, "k");
        SHOW(references(kernel));
        CHECK(step_set_buffer(kernel, 0, outputs[i]));
        CHECK(step_set_int(kernel, 1, 100));
        CHECK(step_set_int(kernel, 2, i));
        CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &one, &one, 1, &gate, NULL));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseProgram(program));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        SHOW(step_read(app.queue, outputs[i], 0));
        CHECK(clReleaseMemObject(outputs[i]));
    }
    CHECK(clReleaseEvent(gate));
}

static void many_arguments(void)
{
    enum {
        COUNT = 140
    };
    char source[4096], *end = stpcpy(source, "kernel void k(global int *out");
    for (int i = 1; i <= COUNT; i++)
        end += sprintf(end, ", int a%d", i);
    end = stpcpy(end, ") { out[0] = 0");
    for (int i = 1; i <= COUNT; i++)
        end += sprintf(end, " + a%d", i);
    stpcpy(end, "; }");
    cl_program program = app_build(&app, source, NULL);
    const int left_out[] = {0, 31, 32, 63, 64, 65, 128, COUNT};
    for (size_t round = 0; round < COUNT_OF(left_out); round++) {
        cl_kernel kernel = app_kernel(program, "k");
        for (int i = 1; i <= COUNT; i++)
            CHECK(i == left_out[round] ? CL_SUCCESS : step_set_int(kernel, i, i + round));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(step_set_int(kernel, left_out[round] ? left_out[round] : 1, 0));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseProgram(program));
}

static int compare_handles(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(cl_kernel));
}

/* More than the pool keeps. */
static void many_kernels(void)
{
    static cl_kernel kernels[5000];
    cl_program program = app_build(&app, adds, NULL);
    for (int round = 0; round < 2; round++) {
        int shared = 0;
        for (size_t i = 0; i < COUNT_OF(kernels); i++)
            kernels[i] = app_kernel(program, "k");
        SHOW(add(app.queue, kernels[0], round, 5));
        qsort(kernels, COUNT_OF(kernels), sizeof *kernels, compare_handles);
        for (size_t i = 0; i < COUNT_OF(kernels); i++) {
            shared += i > 0 && kernels[i] == kernels[i - 1];
            CHECK(clReleaseKernel(kernels[i]));
        }
        SHOW(shared);
    }
    CHECK(clReleaseProgram(program));
}

struct churner {
    pthread_t thread;
    cl_program program;
    cl_int id, wrong;
    cl_kernel left_over;
};

static void *churn(void *data)
{
    struct churner *churner = data;
    cl_command_queue queue = clCreateCommandQueue(app.context, app.device, 0, NULL);
    for (int i = 0; i < 100; i++) {
        cl_kernel kernel = app_kernel(churner->program, "k");
        churner->wrong += add(queue, kernel, churner->id, i) != churner->id + i;
        CHECK(clReleaseKernel(kernel));
    }
    churner->left_over = app_kernel(churner->program, "k");
    CHECK(clReleaseCommandQueue(queue));
    return NULL;
}

static void kernels_in_threads(void)
{
    cl_program program = app_build(&app, adds, NULL);
    use_and_release(program);
    struct churner churners[6];
    for (size_t i = 0; i < COUNT_OF(churners); i++) {
        churners[i] = (struct churner){.program = program, .id = 1000 * i};
        CHECK(pthread_create(&churners[i].thread, NULL, churn, &churners[i]));
    }
    for (size_t i = 0; i < COUNT_OF(churners); i++) {
        CHECK(pthread_join(churners[i].thread, NULL));
        SHOW(churners[i].wrong);
        SHOW(step_run_kernel(app.queue, churners[i].left_over));
        CHECK(clReleaseKernel(churners[i].left_over));
    }
    CHECK(clReleaseProgram(program));
}

const struct scenario pool_scenarios[] = {
    {"unset_arguments", unset_arguments},
    {"local_arguments", local_arguments},
    {"retains", retains},
    {"all_kernels", all_kernels},
    {"clones", clones},
    {"launches_in_flight", launches_in_flight},
    {"many_arguments", many_arguments},
    {"many_kernels", many_kernels},
    {"kernels_in_threads", kernels_in_threads},
    {0},
};
