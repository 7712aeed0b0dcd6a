/* Runs on the fake driver, whose table it changes into that of a device with little memory, which a buffer
 * takes at its first use. Usage: pool_device SCENARIO [ARGUMENT]
 *
 * It prints how many uses failed; the most bytes that the driver's buffers ever had; and what they have at
 * the scenario's end. */
#include "buffers.h"

#define DEVICE_SIZE (1024 * MIB)
#define SIZE (2 * MIB)

static struct app app;
static const char *argument;
static cl_icd_dispatch fake;

static struct allocation {
    cl_mem handle;
    size_t size;
    bool is_resident;
} allocations[1024];
static size_t created, most_created, resident, failures;
static bool fills_fail;
static int polls_to_go, barriers; /* an event is complete once it was polled this often */

static struct allocation *find(cl_mem handle)
{
    struct allocation *allocation = allocations;
    while (allocation->handle != handle)
        allocation++;
    return allocation;
}

static void CL_CALLBACK take_back(cl_mem handle, void *unused)
{
    struct allocation *allocation = find(handle);
    created -= allocation->size;
    resident -= allocation->is_resident ? allocation->size : 0;
    *allocation = (struct allocation){0};
}

static cl_mem create(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    cl_mem handle = fake.clCreateBuffer(context, flags, 1, host, status);
    *find(NULL) = (struct allocation){handle, size, false};
    created += size;
    most_created = created > most_created ? created : most_created;
    fake.clSetMemObjectDestructorCallback(handle, take_back, NULL);
    return handle;
}

static cl_int fill(cl_command_queue queue, cl_mem handle, const void *pattern, size_t pattern_size,
                   size_t offset, size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct allocation *allocation = find(handle);
    size_t needed = allocation->is_resident ? 0 : allocation->size;
    if (resident + needed > DEVICE_SIZE || (fills_fail && !*(const char *)pattern))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    resident += needed;
    allocation->is_resident = true;
    return event ? fake.clEnqueueMarker(queue, event) : CL_SUCCESS;
}

static void *map(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *status)
{
    *status = CL_SUCCESS;
    return allocations;
}

static cl_int poll_event(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_out)
{
    if (name != CL_EVENT_COMMAND_EXECUTION_STATUS || !polls_to_go || !--polls_to_go)
        return fake.clGetEventInfo(event, name, size, value, size_out);
    *(cl_int *)value = CL_RUNNING;
    return CL_SUCCESS;
}

static cl_int barrier(cl_command_queue queue, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    barriers += queue != app.queue && wait_count == 1;
    return CL_SUCCESS;
}

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_out)
{
    if (name != CL_DEVICE_GLOBAL_MEM_SIZE)
        return fake.clGetDeviceInfo(device, name, size, value, size_out);
    *(cl_ulong *)value = DEVICE_SIZE;
    return CL_SUCCESS;
}

static cl_mem use(const struct app *owner, cl_mem buffer)
{
    failures += clEnqueueFillBuffer(owner->queue, buffer, "x", 1, 0, 1, 0, NULL, NULL) != CL_SUCCESS;
    return buffer;
}

/* Has this many buffers at once, and releases them. */
static void hold(const struct app *owner, size_t count, size_t size)
{
    cl_mem buffers[COUNT_OF(allocations)];
    for (size_t i = 0; i < count; i++)
        buffers[i] = use(owner, app_buffer(owner, size));
    for (size_t i = 0; i < count; i++)
        CHECK(clReleaseMemObject(buffers[i]));
}

static void loop(void)
{
    for (int round = 0; round < 10; round++)
        hold(&app, 3, SIZE);
}

static void fill_and_sleep(void)
{
    hold(&app, DEVICE_SIZE / SIZE, SIZE);
    hold(&app, DEVICE_SIZE / SIZE / 4, SIZE);
}

static void other_sizes(void)
{
    fill_and_sleep();
    hold(&app, 4, DEVICE_SIZE / 4);
}

static void other_context(void)
{
    struct app other = app_open(0);
    fill_and_sleep();
    hold(&other, 4, DEVICE_SIZE / 4);
    app_close(&other);
}

static void used_later(void)
{
    cl_mem large = app_buffer(&app, DEVICE_SIZE);
    loop();
    CHECK(clReleaseMemObject(use(&app, large)));
}

static void mixed_sizes(void)
{
    unsigned seed = 1;
    cl_mem buffers[4] = {0};
    for (int step = 0; step < 1000; step++) {
        cl_mem *buffer = &buffers[rand_r(&seed) % COUNT_OF(buffers)];
        if (*buffer)
            CHECK(clReleaseMemObject(*buffer));
        *buffer = use(&app, app_buffer(&app, (1 + rand_r(&seed) % 8) * MIB / 2));
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        CHECK(clReleaseMemObject(buffers[i]));
}

/* As a solver has its vectors at one time, and the small result of a sum at another. */
static void with_small_ones(void)
{
    for (int round = 0; round < 10; round++) {
        hold(&app, 3, SIZE);
        hold(&app, 1, 4096);
    }
}

static void never_again(void)
{
    for (size_t round = 0; round < 100; round++)
        hold(&app, 1, SIZE + round);
}

static void failing_fills(void)
{
    fills_fail = true;
    loop();
}

/* The argument names something for which the pool must give back all that it holds, and may have to stop. */
static void loop_and_then(void)
{
    loop();
    if (!strcmp(argument, "queue"))
        CHECK(clReleaseCommandQueue(clCreateCommandQueue(app.context, app.device, 0, NULL)));
    else if (!strcmp(argument, "svm"))
        clSVMFree(app.context, clSVMAlloc(app.context, CL_MEM_READ_WRITE, 1, 0));
    else
        app_check(!clGetExtensionFunctionAddressForPlatform(app.platform, argument), argument);
    printf("%zu ", created);
    hold(&app, 1, SIZE);
    hold(&app, 1, SIZE);
}

/* The argument names what the application does while a recycled buffer's clearing is pending. Prints whether
 * that has completed afterwards, and how many new queues wait for it. */
static void while_clearing(void)
{
    static atomic_bool died;
    loop();
    cl_mem buffer = app_buffer(&app, SIZE);
    polls_to_go = strcmp(argument, "endless") ? 4 : -1;
    if (!strcmp(argument, "queues")) {
        for (int i = 0; i < 2; i++)
            CHECK(clReleaseCommandQueue(clCreateCommandQueue(app.context, app.device, 0, NULL)));
    } else if (!strcmp(argument, "destructor")) {
        CHECK(clSetMemObjectDestructorCallback(buffer, buffers_note_death, &died));
    } else if (!strcmp(argument, "extension")) {
        clGetExtensionFunctionAddressForPlatform(app.platform, "clGetProgramDigestFAKE");
    } else {
        buffers_references(buffer);
    }
    printf("%s %d ", polls_to_go ? "pending" : "complete", barriers);
    CHECK(clReleaseMemObject(buffer));
}

/* The device stands still for a thousand rounds. The argument says for how many more it then works. */
static void stalled(void)
{
    for (long round = -1000; round < strtol(argument, NULL, 10); round++) {
        polls_to_go = round < 0 ? -1 : 0;
        hold(&app, 1, SIZE);
    }
    polls_to_go = 0;
}

/* The argument names what others can hold or see of each buffer. */
static void shared(void)
{
    for (int round = 0; round < 10; round++) {
        static atomic_bool died;
        cl_mem_flags flags = strcmp(argument, "host") ? CL_MEM_READ_WRITE : CL_MEM_ALLOC_HOST_PTR;
        cl_mem buffer = use(&app, clCreateBuffer(app.context, flags, SIZE, NULL, NULL));
        if (!strcmp(argument, "mapping"))
            clEnqueueMapBuffer(app.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, &(cl_int){0});
        if (!strcmp(argument, "destructor"))
            CHECK(clSetMemObjectDestructorCallback(buffer, buffers_note_death, &died));
        CHECK(clReleaseMemObject(buffer));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"loop", loop},
                     {"fill-and-sleep", fill_and_sleep},
                     {"other-sizes", other_sizes},
                     {"other-context", other_context},
                     {"used-later", used_later},
                     {"mixed-sizes", mixed_sizes},
                     {"with-small-ones", with_small_ones},
                     {"never-again", never_again},
                     {"failing-fills", failing_fills},
                     {"loop-and-then", loop_and_then},
                     {"while-clearing", while_clearing},
                     {"stalled", stalled},
                     {"shared", shared}};
    cl_icd_dispatch *table = *(cl_icd_dispatch **)app_platform();
    fake = *table;
    table->clCreateBuffer = create;
    table->clEnqueueFillBuffer = fill;
    table->clEnqueueMapBuffer = map;
    table->clGetEventInfo = poll_event;
    table->clEnqueueBarrierWithWaitList = barrier;
    table->clGetDeviceInfo = describe;
    argument = argc > 2 ? argv[2] : "";
    for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        app = app_open(0);
        scenarios[i].play();
        printf("%zu %zu %zu\n", failures, most_created, created);
        app_close(&app);
        return 0;
    }
    return 2;
}
