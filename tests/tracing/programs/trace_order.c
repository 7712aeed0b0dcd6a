/* trace_order lists|hang: commands that wait for others, or one that never ends. */
#include "tests/common/programs/app.h"

#include <pthread.h>
#include <unistd.h>

#define SOURCE                                                                                               \
    "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void k(volatile global int *a, int spins) {\n"    \
    "    volatile local int shared[N]; shared[get_local_id(0)] = spins;\n"                                   \
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"                                                                    \
    "    for (*a = shared[1]; spins && *a;) continue;\n"                                                     \
    "}\n"

static struct app app;
static cl_mem buffer;

static void launch(cl_kernel kernel, int spins, cl_uint count, const cl_event *after, cl_event *event)
{
    const size_t sizes[] = {4, 2};
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof spins, &spins));
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 2, NULL, sizes, sizes, count, after, event));
}

/* Prints the first kernel's limits. */
static void lists(cl_kernel kernel)
{
    cl_kernel namesake = app_kernel(app_build(&app, SOURCE, "-DN=128"), "k");
    cl_event events[5] = {clCreateUserEvent(app.context, NULL)};
    int value;
    launch(kernel, 0, 1, events, &events[1]);
    CHECK(clEnqueueMarkerWithWaitList(app.queue, 2, events, &events[2]));
    CHECK(clEnqueueBarrierWithWaitList(app.queue, 1, &events[2], &events[3]));
    launch(namesake, 0, 0, NULL, NULL);
    launch(namesake, 0, 0, NULL, NULL);
    CHECK(clSetUserEventStatus(events[0], CL_COMPLETE));
    CHECK(
        clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &events[3], &events[4]));
    CHECK(clWaitForEvents(1, &events[4]));
    const cl_kernel_work_group_info names[] = {CL_KERNEL_WORK_GROUP_SIZE,
                                               CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                                               CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE};
    for (int i = 0; i < 4; i++) {
        size_t limit;
        CHECK(clGetKernelWorkGroupInfo(kernel, app.device, names[i], sizeof limit, &limit, NULL));
        printf("%zu\n", limit);
    }
}

/* All three are held back until the wait is about to begin. */
static void hang(cl_kernel kernel)
{
    cl_event gate = clCreateUserEvent(app.context, NULL);
    launch(kernel, 0, 1, &gate, NULL);
    launch(kernel, 1, 0, NULL, NULL);
    launch(kernel, 0, 0, NULL, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(app.queue));
}

int main(int argc, char **argv)
{
    pthread_setname_np(pthread_self(), "a \"solver\"");
    app = app_open(0);
    buffer = clCreateBuffer(app.context, CL_MEM_COPY_HOST_PTR, sizeof(int), &(int){0}, NULL);
    cl_kernel kernel = app_kernel(app_build(&app, SOURCE, "-DN=64"), "k");
    (strcmp(argv[1], "hang") == 0 ? hang : lists)(kernel);
    return 0;
}
