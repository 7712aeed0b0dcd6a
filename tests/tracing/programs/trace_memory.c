/* trace_memory SCENARIO: allocates in each way, or waits for a buffer's destructor. */
#include "tests/common/programs/app.h"

#include "base/clock.h"

#include <stdatomic.h>
#include <unistd.h>

static struct app app;
static atomic_bool completed, destroyed;

static void kinds(void)
{
    cl_mem buffer = app_buffer(&app, 8192);
    cl_mem part =
        clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, NULL);
    CHECK(clReleaseMemObject(buffer));
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 16};
    cl_mem image = clCreateImage(app.context, CL_MEM_READ_WRITE, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                                 &shape, NULL, NULL);
    CHECK(clRetainMemObject(image));
    CHECK(clReleaseMemObject(image));
    CHECK(clReleaseMemObject(part));
    void *freed = clSVMAlloc(app.context, CL_MEM_READ_WRITE, 100, 0);
    void *enqueued = clSVMAlloc(app.context, CL_MEM_READ_WRITE, 200, 0);
    clSVMFree(app.context, freed);
    CHECK(clEnqueueSVMFree(app.queue, 1, &enqueued, NULL, NULL, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
}

static void CL_CALLBACK on_completion(cl_event event, cl_int state, void *buffer)
{
    if (buffer)
        CHECK(clReleaseMemObject(buffer));
    completed = true;
}

static void CL_CALLBACK on_destruction(cl_mem memory, void *unused)
{
    destroyed = true;
}

static bool comes_true(atomic_bool *flag)
{
    for (int i = 0; i < 2000 && !*flag; i++)
        clock_sleep(10 * MILLISECOND);
    return *flag;
}

/* Makes no call that waits, or asks about an event. */
static void destructor(const char *release)
{
    cl_program program = app_build(&app, "kernel void k(global int *out) { *out = 1; }", NULL);
    cl_kernel kernel = app_kernel(program, "k");
    cl_mem buffer = app_buffer(&app, 64);
    cl_event gate = clCreateUserEvent(app.context, NULL), event;
    CHECK(clSetMemObjectDestructorCallback(buffer, on_destruction, NULL));
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 1, &gate, &event));
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_completion,
                             strcmp(release, "in-callback") == 0 ? buffer : NULL));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseKernel(kernel));
    if (strcmp(release, "early") == 0)
        CHECK(clReleaseMemObject(buffer));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFlush(app.queue));
    app_check(!comes_true(&completed), "waiting for the kernel");
    if (strcmp(release, "late") == 0)
        CHECK(clReleaseMemObject(buffer));
    puts(comes_true(&destroyed) ? "destroyed" : "alive");
}

/* Prints how many KiB of address space the process has gained. */
static void queues(void)
{
    long pages[2];
    cl_mem buffer = app_buffer(&app, 64);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < (round ? 300 : 10); i++) {
            cl_command_queue queue = clCreateCommandQueue(app.context, app.device, 0, NULL);
            CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof i, &i, 0, NULL, NULL));
        }
        char text[64];
        FILE *sizes = fopen("/proc/self/statm", "r");
        app_check(!sizes || !fgets(text, sizeof text, sizes), "reading statm");
        pages[round] = atol(text);
        fclose(sizes);
    }
    printf("%ld\n", (pages[1] - pages[0]) * getpagesize() / 1024);
}

int main(int argc, char **argv)
{
    app = app_open(0);
    if (strcmp(argv[1], "kinds") == 0)
        kinds();
    else if (strcmp(argv[1], "queues") == 0)
        queues();
    else
        destructor(argv[1]);
    return 0;
}
