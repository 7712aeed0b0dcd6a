/* Single things that a pool of buffers must get right, on a real driver. Usage: pool_buffers SCENARIO */
#include "buffers.h"

#define SIZE (2 * MIB)
#define SLOW 5000000

static struct app app;
static cl_kernel kernel;

static void store(cl_mem buffer, size_t size, cl_uint value, cl_uint delay)
{
    buffers_set(kernel, (struct store){buffer, NULL, value, 0, size / sizeof value, delay});
    CHECK(buffers_launch(app.queue, kernel, 0, NULL, NULL));
}

static void use_once(struct app *in, size_t size, size_t used)
{
    const unsigned char secret = 0x5e;
    cl_mem buffer = app_buffer(in, size);
    CHECK(clEnqueueFillBuffer(in->queue, buffer, &secret, 1, 0, used, 0, NULL, NULL));
    CHECK(clFinish(in->queue));
    CHECK(clReleaseMemObject(buffer));
}

/* After this, one buffer was recycled, and so is the next of the size, whose last use has yet to end. */
static void form_habit(size_t size, cl_uint delay)
{
    use_once(&app, size, size);
    use_once(&app, size, size);
    cl_mem buffer = app_buffer(&app, size);
    store(buffer, size, 0x5ec4e7, delay);
    CHECK(clReleaseMemObject(buffer));
}

static void use_a_page(int rounds)
{
    for (int round = 0; round < rounds; round++)
        use_once(&app, 8 * SIZE, 4096);
}

static void used_in_full(void)
{
    for (int round = 0; round < 100; round++)
        use_once(&app, SIZE, SIZE);
}

static void hardly_used(void)
{
    use_a_page(100);
}

static void hardly_used_later(void)
{
    form_habit(8 * SIZE, 0);
    CHECK(clFinish(app.queue));
    use_a_page(100);
}

static size_t count_nonzero(cl_mem buffer, size_t size)
{
    unsigned char *bytes = malloc(size);
    size_t count = 0;
    CHECK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    for (size_t i = 0; i < size; i++)
        count += bytes[i] != 0;
    free(bytes);
    return count;
}

static void zeros(void)
{
    const unsigned char secret = 0x5e;
    for (size_t size = SIZE; size < SIZE + 3; size++) {
        form_habit(size, SLOW);
        for (int round = 0; round < 2; round++) {
            cl_mem buffer = app_buffer(&app, size);
            printf("%zu\n", count_nonzero(buffer, size));
            CHECK(clEnqueueFillBuffer(app.queue, buffer, &secret, 1, 0, size, 0, NULL, NULL));
            CHECK(clReleaseMemObject(buffer));
        }
    }
}

static void released_argument(void)
{
    form_habit(SIZE, 0);
    cl_mem buffer = app_buffer(&app, SIZE);
    store(buffer, SIZE, 1, 0);
    store(buffer, SIZE, 2, 0);
    CHECK(clFinish(app.queue));
    CHECK(clReleaseMemObject(buffer));
    printf("launch %d\n", buffers_launch(app.queue, kernel, 0, NULL, NULL));
}

static void counts(void)
{
    cl_uint count;
    form_habit(SIZE, 0);
    cl_mem kept = app_buffer(&app, SIZE), released = app_buffer(&app, SIZE);
    store(kept, SIZE, 1, 0);
    CHECK(clReleaseMemObject(released));
    CHECK(clFinish(app.queue));
    usleep(100000);
    CHECK(clGetContextInfo(app.context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("context %u\n", count);
    CHECK(clGetCommandQueueInfo(app.queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("queue %u, buffer %u\n", count, buffers_references(kept));
    CHECK(clReleaseMemObject(kept));
}

static void CL_CALLBACK note_death(cl_context context, void *flag)
{
    *(atomic_bool *)flag = true;
}

static void context_dies(void)
{
    static atomic_bool died;
    struct app other = app_open(0);
    for (int round = 0; round < 4; round++)
        use_once(&other, SIZE, SIZE);
    CHECK(clReleaseMemObject(app_buffer(&other, SIZE)));
    CHECK(clSetContextDestructorCallback(other.context, note_death, &died));
    app_close(&other);
    printf("died %d\n", buffers_await(&died));
}

/* All that the application has enqueued is complete when it exits. */
static void exit_at_once(void)
{
    form_habit(32 * SIZE, 0);
    CHECK(clFinish(app.queue));
    printf("made %d\n", app_buffer(&app, 32 * SIZE) != NULL);
    exit(0);
}

static size_t resident_mib(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    app_check(!file || !fgets(line, sizeof line, file), "reading statm");
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10) * getpagesize() / MIB;
}

/* Prints what a device that is the host still holds after the application has freed everything. */
static void free_and_sleep(void)
{
    const size_t size = 32 * MIB;
    cl_mem buffers[20];
    form_habit(size, 0);
    CHECK(clFinish(app.queue));
    size_t before = resident_mib();
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = app_buffer(&app, size);
        store(buffers[i], size, 1, 0);
    }
    CHECK(clFinish(app.queue));
    size_t full = resident_mib();
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        CHECK(clReleaseMemObject(buffers[i]));
    printf("%zu %zu %zu\n", before, full, resident_mib());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenarios[] = {{"zeros", zeros},
                     {"released-argument", released_argument},
                     {"counts", counts},
                     {"used-in-full", used_in_full},
                     {"hardly-used", hardly_used},
                     {"hardly-used-later", hardly_used_later},
                     {"context-dies", context_dies},
                     {"exit-at-once", exit_at_once},
                     {"free-and-sleep", free_and_sleep}};
    for (size_t i = 0; argc == 2 && i < COUNT_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        app = app_open(0);
        cl_program program = app_build(&app, buffers_source, NULL);
        kernel = app_kernel(program, "store");
        scenarios[i].play();
        CHECK(clFinish(app.queue));
        CHECK(clReleaseKernel(kernel));
        CHECK(clReleaseProgram(program));
        app_close(&app);
        return 0;
    }
    return 2;
}
