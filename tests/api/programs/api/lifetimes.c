/* Objects live as long as the application needs them, and no longer. */
#include "tests/api/programs/api/scenario.h"

static void CL_CALLBACK memory_gone(cl_mem memory, void *flag)
{
    *(_Atomic int *)flag = 1;
}

static void CL_CALLBACK context_gone(cl_context context, void *flag)
{
    *(_Atomic int *)flag = 1;
}

static void buffers_freed_on_time(void)
{
    static _Atomic int gone[3];
    cl_program program = app_build(&app, STORES("30"), NULL);
    for (size_t round = 0; round < COUNT_OF(gone); round++) {
        cl_kernel kernel = app_kernel(program, "k");
        cl_mem out = step_output(app.context);
        CHECK(clSetMemObjectDestructorCallback(out, memory_gone, &gone[round]));
        CHECK(step_set_buffer(kernel, 0, out));
        if (round > 0) {
            CHECK(step_launch(app.queue, kernel));
            SHOW(step_read(app.queue, out, 0));
        }
        CHECK(round % 2 ? clReleaseKernel(kernel) : clReleaseMemObject(out));
        CHECK(round % 2 ? clReleaseMemObject(out) : clReleaseKernel(kernel));
        SHOW(step_await(&gone[round]));
    }
    CHECK(clReleaseProgram(program));
}

/* Unlike a buffer, an image argument cannot be set to NULL. */
static void images_freed_on_time(void)
{
    static _Atomic int gone[2];
    cl_program program = app_build(
        &app, "kernel void k(global int *out, image2d_t in) { out[0] = get_image_width(in); }", NULL);
    for (size_t round = 0; round < COUNT_OF(gone); round++) {
        cl_kernel kernel = app_kernel(program, "k");
        cl_mem image = clCreateImage2D(app.context, CL_MEM_READ_ONLY, &(cl_image_format){CL_RGBA, CL_FLOAT},
                                       4 + round, 4, 0, NULL, NULL);
        CHECK(clSetMemObjectDestructorCallback(image, memory_gone, &gone[round]));
        CHECK(step_set_buffer(kernel, 1, image));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
        CHECK(clReleaseMemObject(image));
        SHOW(step_await(&gone[round]));
    }
    CHECK(clReleaseProgram(program));
}

static void contexts_freed_on_time(void)
{
    static _Atomic int gone[2];
    for (size_t kernel_last = 0; kernel_last < 2; kernel_last++) {
        struct app other = app_open(0);
        CHECK(clSetContextDestructorCallback(other.context, context_gone, &gone[kernel_last]));
        cl_program program = app_build(&other, STORES("31"), NULL);
        SHOW(step_run_on(other.queue, program));
        cl_kernel first = app_kernel(program, "k"), second = app_kernel(program, "k");
        CHECK(clReleaseKernel(first));
        app_close(&other);
        CHECK(kernel_last ? clReleaseProgram(program) : clReleaseKernel(second));
        SHOW(gone[kernel_last]);
        CHECK(kernel_last ? clReleaseKernel(second) : clReleaseProgram(program));
        SHOW(step_await(&gone[kernel_last]));
    }
}

/* As C++ wrappers do: only the kernel is kept, and the program is asked for again later. */
static void kernel_outlives_program(void)
{
    cl_program program = app_build(&app, STORES("32"), "-DKEPT"), found;
    observe_name(program, "the program");
    cl_kernel kernel = app_kernel(program, "k");
    CHECK(clReleaseProgram(program));
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof found, &found, NULL));
    SHOW(found == program);
    /* Against the specification Intel's runtime no longer knows the handle, except after a hit. */
    if (step_harsh()) {
        CHECK(clRetainProgram(found));
        observe_references("held by its kernel", found);
        observe_program("held by its kernel", found, app.device);
        SHOW(step_run(found));
    }
    SHOW(step_run_kernel(app.queue, kernel));
    CHECK(clReleaseKernel(kernel));
    if (step_harsh()) {
        SHOW(step_run(found));
        CHECK(clReleaseProgram(found));
    }
}

/* A new program often gets the address of the last one. */
static void handles_reused(void)
{
    for (int i = 0; i < 8; i++) {
        cl_program program = app_build(&app, i % 2 ? STORES("33") : STORES("34"), NULL);
        SHOW(step_run(program));
        SHOW(step_run(program));
        CHECK(clReleaseProgram(program));
    }
}

static void nothing_released(void)
{
    cl_program program = app_build(&app, STORES("35"), NULL);
    SHOW(step_run(program));
    SHOW(step_run_kernel(app.queue, app_kernel(program, "k")));
    exit(0);
}

const struct scenario lifetime_scenarios[] = {
    {"buffers_freed_on_time", buffers_freed_on_time},
    {"images_freed_on_time", images_freed_on_time},
    {"contexts_freed_on_time", contexts_freed_on_time},
    {"kernel_outlives_program", kernel_outlives_program},
    {"handles_reused", handles_reused},
    {"nothing_released", nothing_released},
    {0},
};
