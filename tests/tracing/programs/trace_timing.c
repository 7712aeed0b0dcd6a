/* trace_timing SCENARIO: launches in ways that test device timing. None releases its queue unless it says so.
 */
#include "tests/common/programs/app.h"

#include "base/clock.h"

#include <inttypes.h>
#include <pthread.h>

#define SOURCE                                                                                               \
    "#define BODY { uint x = n; for (uint i = 0; i < n; i++) x = (x ^ x >> 15) * 77777u + i; *out = x; }\n"  \
    "kernel void often(global uint *out, uint n) BODY\n"                                                     \
    "kernel void seldom(global uint *out, uint n) BODY\n"

static struct app app;
static cl_program program;

static cl_kernel spinner(const char *name, cl_uint turns)
{
    cl_kernel kernel = app_kernel(program, name);
    cl_mem buffer = app_buffer(&app, sizeof(cl_uint));
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof turns, &turns));
    return kernel;
}

static cl_command_queue new_queue(cl_device_id device, cl_command_queue_properties properties)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(app.context, device, properties, &status);
    app_check(status, "clCreateCommandQueue");
    return queue;
}

static void launch(cl_command_queue queue, cl_kernel kernel, int times, cl_event after, cl_event *event)
{
    for (int i = 0; i < times; i++)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, after != NULL,
                                     after ? &after : NULL, i == times - 1 ? event : NULL));
}

static cl_event new_gate(void)
{
    return clCreateUserEvent(app.context, NULL);
}

/* Prints each launch's length by its own event. */
static void own_profiling(void)
{
    cl_command_queue queue = new_queue(app.device, CL_QUEUE_PROFILING_ENABLE);
    cl_event events[20];
    for (int i = 0; i < 20; i++)
        launch(queue, spinner("often", 20000 * (i + 1)), 1, NULL, &events[i]);
    CHECK(clFinish(queue));
    for (int i = 0; i < 20; i++) {
        cl_ulong start, end;
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%" PRIu64 "\n", end - start);
        CHECK(clReleaseEvent(events[i]));
    }
}

/* A kernel that is new for each launch, and rare beside another. */
static void mixed(void)
{
    cl_kernel often = spinner("often", 1);
    for (int i = 0; i < 200; i++) {
        cl_kernel seldom = spinner("seldom", 1);
        launch(app.queue, often, 32, NULL, NULL);
        launch(app.queue, seldom, 1, NULL, NULL);
        CHECK(clReleaseKernel(seldom));
    }
    CHECK(clFinish(app.queue));
}

/* Ends with its first command still held back: a shim that waited would hang. */
static void out_of_order(void)
{
    cl_command_queue queue = new_queue(app.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event gate = new_gate(), events[200];
    launch(queue, spinner("seldom", 1), 1, gate, NULL);
    cl_kernel often = spinner("often", 1);
    for (int i = 0; i < 200; i++)
        launch(queue, often, 1, NULL, &events[i]);
    CHECK(clWaitForEvents(200, events));
    _Exit(0);
}

static void backlog(void)
{
    cl_kernel often = spinner("often", 1);
    cl_event gate = new_gate();
    launch(app.queue, often, 1, gate, NULL);
    launch(app.queue, often, 16999, NULL, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(app.queue));
}

static void polling(void)
{
    cl_event event;
    cl_int state;
    launch(app.queue, spinner("often", 1), 10, NULL, &event);
    CHECK(clFlush(app.queue));
    do {
        clock_sleep(MILLISECOND);
        CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    } while (state != CL_COMPLETE);
}

/* Waits only for a queue other than the one that did the work. */
static void other_queue(void)
{
    cl_command_queue other = new_queue(app.device, 0);
    cl_event event;
    launch(app.queue, spinner("often", 1), 9, NULL, &event);
    CHECK(clFlush(app.queue));
    launch(other, spinner("seldom", 1), 1, event, NULL);
    CHECK(clFinish(other));
}

static void *work_on(void *queue)
{
    cl_kernel kernel = spinner("often", 1);
    for (int round = 0; round < 25; round++) {
        launch(queue, kernel, 20, NULL, NULL);
        launch(app.queue, kernel, 20, NULL, NULL);
        CHECK(clFinish(queue));
        CHECK(clFinish(app.queue));
    }
    CHECK(clReleaseCommandQueue(queue));
    return NULL;
}

/* Each has a queue of its own, on each device in turn, and they share another. */
static void threads(void)
{
    cl_device_id devices[8];
    cl_uint count;
    pthread_t workers[4];
    CHECK(clGetDeviceIDs(app.platform, CL_DEVICE_TYPE_ALL, 8, devices, &count));
    app.context = clCreateContext(NULL, count, devices, NULL, NULL, NULL);
    app.queue = new_queue(app.device, 0);
    program = app_build(&app, SOURCE, NULL);
    for (cl_uint i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, work_on, new_queue(devices[i % count], 0));
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
}

static void CL_CALLBACK query_in_callback(cl_event event, cl_int status, void *done)
{
    cl_int state;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    CHECK(clReleaseEvent(event));
    __atomic_add_fetch((int *)done, 1, __ATOMIC_SEQ_CST);
}

static void callbacks(void)
{
    static int done;
    cl_kernel often = spinner("often", 1);
    for (int i = 0; i < 1000; i++) {
        cl_event event;
        launch(app.queue, often, 1, NULL, &event);
        CHECK(clSetEventCallback(event, CL_COMPLETE, query_in_callback, &done));
    }
    CHECK(clFinish(app.queue));
    while (__atomic_load_n(&done, __ATOMIC_SEQ_CST) < 1000)
        clock_sleep(MILLISECOND);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"own_profiling", own_profiling},
                     {"mixed", mixed},
                     {"out_of_order", out_of_order},
                     {"backlog", backlog},
                     {"polling", polling},
                     {"other_queue", other_queue},
                     {"threads", threads},
                     {"callbacks", callbacks}};
    app = app_open(0);
    program = app_build(&app, SOURCE, NULL);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
