/* trace_extensions usm|command_buffer: enqueues through extension functions. */
#include "tests/common/programs/app.h"

#define NO_EVENTS 0, NULL, NULL

static struct app app;

static void *find(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(app.platform, name);
    app_check(!function, name);
    return function;
}

#define CALL(name) ((name##_fn)find(#name))

static void usm(void)
{
    int copied[16] = {0};
    cl_event event;
    void *shared = CALL(clSharedMemAllocINTEL)(app.context, app.device, NULL, 4096, 0, NULL);
    CHECK(CALL(clEnqueueMemsetINTEL)(app.queue, shared, 0, 4096, NO_EVENTS));
    CHECK(CALL(clEnqueueMemFillINTEL)(app.queue, shared, &(int){7}, sizeof(int), 256, 0, NULL, &event));
    CHECK(
        CALL(clEnqueueMigrateMemINTEL)(app.queue, shared, 512, CL_MIGRATE_MEM_OBJECT_HOST, 1, &event, NULL));
    CHECK(CALL(clEnqueueMemcpyINTEL)(app.queue, CL_TRUE, copied, shared, sizeof copied, NO_EVENTS));
    app_check(copied[15] != 7, "the copy");
}

/* The extension's signatures have changed between releases of the headers, but not those of these three. */
static void command_buffer(void)
{
    cl_int status;
    cl_command_buffer_khr buffer = CALL(clCreateCommandBufferKHR)(1, &app.queue, NULL, &status);
    app_check(status, "clCreateCommandBufferKHR");
    CHECK(CALL(clFinalizeCommandBufferKHR)(buffer));
    CHECK(CALL(clEnqueueCommandBufferKHR)(0, NULL, buffer, NO_EVENTS));
    CHECK(clFinish(app.queue));
}

int main(int argc, char **argv)
{
    app = app_open(0);
    (strcmp(argv[1], "usm") == 0 ? usm : command_buffer)();
    return 0;
}
