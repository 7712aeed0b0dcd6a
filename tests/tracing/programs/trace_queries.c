/* Prints all that an application can learn of its queues and events. It must not change with device timing.
 */
#include "tests/common/programs/app.h"

static struct app app;
static cl_mem buffer;

static void show_queue(cl_command_queue queue, cl_command_queue_info name, size_t room)
{
    cl_ulong words[8] = {0};
    size_t size = 0;
    cl_int status = clGetCommandQueueInfo(queue, name, room, room ? words : NULL, &size);
    printf("  queue %#x in %zu: %d", name, room, status);
    if (status == CL_SUCCESS)
        printf(", size %zu: %lx %lx %lx", size, words[0], words[1], words[2]);
    putchar('\n');
}

static void show_profiling(cl_event event)
{
    cl_ulong time;
    printf("  profiling: %d\n",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
}

static void show_references(cl_event event)
{
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("  event references: %u\n", count);
}

static void examine(const char *title, cl_command_queue queue, const cl_int *status)
{
    printf("%s: %d\n", title, *status);
    if (!queue)
        return;
    for (size_t room = 0; room <= 64; room = room ? room * 2 : 4) {
        show_queue(queue, CL_QUEUE_PROPERTIES, room);
        show_queue(queue, CL_QUEUE_PROPERTIES_ARRAY, room);
    }
    show_queue(queue, CL_QUEUE_REFERENCE_COUNT, sizeof(cl_uint));

    /* Counts are steady only while the gate holds the command back. */
    static const int value = 1;
    cl_event gate = clCreateUserEvent(app.context, NULL), written, marker;
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, 1, &gate, &written));
    show_references(written);
    show_profiling(written);
    show_profiling(gate);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    CHECK(clFinish(queue));
    show_profiling(written);
    show_profiling(marker);
    CHECK(clRetainCommandQueue(queue));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseCommandQueue(queue));
    show_profiling(written);
    CHECK(clReleaseEvent(written));
    CHECK(clReleaseEvent(marker));
    CHECK(clReleaseEvent(gate));
}

static void examine_list(const char *title, const cl_queue_properties *list)
{
    cl_int status;
    examine(title, clCreateCommandQueueWithProperties(app.context, app.device, list, &status), &status);
}

int main(void)
{
    cl_int status;
    app = app_open(0);
    buffer = app_buffer(&app, 64);
    /* Twice, so that a queue of each kind gets the address of one of another kind. */
    for (int round = 0; round < 2; round++) {
        examine("plain", clCreateCommandQueue(app.context, app.device, 0, &status), &status);
        examine("profiled", clCreateCommandQueue(app.context, app.device, CL_QUEUE_PROFILING_ENABLE, &status),
                &status);
        examine("wrong flag", clCreateCommandQueue(app.context, app.device, 1 << 20, &status), &status);
        examine_list("no list", NULL);
        examine_list("empty list", (cl_queue_properties[]){0});
        examine_list("no flags", (cl_queue_properties[]){CL_QUEUE_PROPERTIES, 0, 0});
        examine_list("out of order",
                     (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0});
        examine_list("profiled list",
                     (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0});
        examine_list("wrong name", (cl_queue_properties[]){0x7777, 1, 0});
    }
    return 0;
}
