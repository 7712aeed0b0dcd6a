/* Enqueues every kind of command, and prints for each the event that it should give. */
#include "tests/common/programs/app.h"

#include <errno.h>

#define SIZE 4096
#define NO_EVENTS 0, NULL, NULL

static char host[SIZE];
static const size_t origin[3], region[3] = {8, 4, 1};

static void expect(cl_int status, const char *kind, size_t bytes, bool blocking)
{
    app_check(status, kind);
    printf("transfer %s %zu %d\n", kind, bytes, blocking);
}

static void move_buffers(const struct app *app, cl_mem a, cl_mem b)
{
    cl_command_queue queue = app->queue;
    cl_int status;
    expect(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 100, host, NO_EVENTS), "write", 100, false);
    expect(clEnqueueReadBuffer(queue, a, CL_TRUE, 4, 50, host, NO_EVENTS), "read", 50, true);
    expect(clEnqueueCopyBuffer(queue, a, b, 0, 8, 70, NO_EVENTS), "copy", 70, false);
    expect(clEnqueueFillBuffer(queue, a, &(int){7}, sizeof(int), 0, 64, NO_EVENTS), "fill", 64, false);
    expect(clEnqueueWriteBufferRect(queue, a, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host, NO_EVENTS),
           "write_rect", 32, true);
    expect(clEnqueueReadBufferRect(queue, a, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host, NO_EVENTS),
           "read_rect", 32, true);
    expect(clEnqueueCopyBufferRect(queue, a, b, origin, origin, region, 0, 0, 0, 0, NO_EVENTS), "copy_rect",
           32, false);
    void *mapped = clEnqueueMapBuffer(queue, a, CL_TRUE, CL_MAP_READ, 0, 200, NO_EVENTS, &status);
    expect(status, "map", 200, true);
    expect(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS), "unmap", 0, false);
    expect(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){a, b}, 0, NO_EVENTS), "migrate", 2 * SIZE, false);
}

static cl_mem new_image(const struct app *app)
{
    cl_int status;
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_mem image = clCreateImage(app->context, CL_MEM_READ_WRITE,
                                 &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, NULL, &status);
    app_check(status, "clCreateImage");
    return image;
}

static void move_images(const struct app *app, cl_mem buffer)
{
    cl_command_queue queue = app->queue;
    cl_mem a = new_image(app), b = new_image(app);
    size_t row, bytes = 128;
    expect(clEnqueueWriteImage(queue, a, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS), "write_image",
           bytes, true);
    expect(clEnqueueReadImage(queue, a, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS), "read_image", bytes,
           true);
    expect(clEnqueueCopyImage(queue, a, b, origin, origin, region, NO_EVENTS), "copy_image", bytes, false);
    expect(clEnqueueFillImage(queue, a, (cl_uint[4]){0}, origin, region, NO_EVENTS), "fill_image", bytes,
           false);
    expect(clEnqueueCopyImageToBuffer(queue, a, buffer, origin, region, 0, NO_EVENTS), "copy_image_to_buffer",
           bytes, false);
    expect(clEnqueueCopyBufferToImage(queue, buffer, a, 0, origin, region, NO_EVENTS), "copy_buffer_to_image",
           bytes, false);
    void *mapped =
        clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_READ, origin, region, &row, NULL, NO_EVENTS, NULL);
    expect(!mapped, "map_image", bytes, true);
    expect(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS), "unmap", 0, false);
}

static void move_shared_memory(const struct app *app)
{
    cl_command_queue queue = app->queue;
    void *shared = clSVMAlloc(app->context, CL_MEM_READ_WRITE, SIZE, 0);
    expect(clEnqueueSVMMemFill(queue, shared, &(int){7}, sizeof(int), 256, NO_EVENTS), "svm_fill", 256,
           false);
    expect(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared, 90, NO_EVENTS), "svm_copy", 90, true);
    expect(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 300, NO_EVENTS), "svm_map", 300, true);
    expect(clEnqueueSVMUnmap(queue, shared, NO_EVENTS), "svm_unmap", 0, false);
    expect(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){shared}, (size_t[]){512}, 0, NO_EVENTS),
           "svm_migrate", 512, false);
}

static void CL_CALLBACK do_nothing(void *arguments)
{
}

static void launch_and_wait(const struct app *app, cl_mem buffer)
{
    cl_kernel kernel =
        app_kernel(app_build(app, "kernel void k(global int *out, long n) { *out = 1; }", NULL), "k");
    cl_event event;
    for (cl_long n = 0; n < 2; n++) {
        CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        CHECK(clSetKernelArg(kernel, 1, sizeof n, &n));
        CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 2, NULL, (size_t[]){8, 6}, (size_t[]){4, 2},
                                     NO_EVENTS));
    }
    CHECK(clEnqueueTask(app->queue, kernel, NO_EVENTS));
    CHECK(clEnqueueNativeKernel(app->queue, do_nothing, NULL, 0, 0, NULL, NULL, 0, NULL, &event));
    app_check(clEnqueueNDRangeKernel(app->queue, kernel, 77, NULL, (size_t[]){1}, NULL, NO_EVENTS) !=
                  CL_INVALID_WORK_DIMENSION,
              "refusing 77 dimensions");
    CHECK(clFlush(app->queue));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clFinish(app->queue));
}

int main(void)
{
    struct app app = app_open(0);
    cl_mem a = app_buffer(&app, SIZE), b = app_buffer(&app, SIZE);
    printf("handles %p %p\n", (void *)app.queue, (void *)app.device);
    move_buffers(&app, a, b);
    move_images(&app, a);
    move_shared_memory(&app);
    launch_and_wait(&app, a);
    errno = EDOM;
    cl_int status = clEnqueueReadBufferRect(NULL, a, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0, host, NO_EVENTS);
    app_check(status != CL_INVALID_COMMAND_QUEUE || errno != EDOM, "refusing no queue");
    return 0;
}
