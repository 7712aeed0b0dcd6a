/* An ordinary OpenCL application that knows nothing of clshim: it builds a few kernels and runs them. It
 * prints how long it took until each had run once, and a checksum. `demo --device` prints the device. */
#include "tests/common/programs/app.h"

#include <time.h>

#define ITEMS 4096
#define ROUNDS 20

static const char source[] = "#define EACH(name, formula) kernel void name(global float *data) { \\\n"
                             "    float x = data[get_global_id(0)]; \\\n"
                             "    for (int i = 1; i <= 8; i++) x = formula; \\\n"
                             "    data[get_global_id(0)] = x; }\n"
                             "EACH(ripple, sin(x * i) + 0.5f * cos(x + get_global_id(0)))\n"
                             "EACH(squash, tanh(x) + exp(-x * x) / i)\n"
                             "EACH(stretch, pow(fabs(x) + 0.5f, 0.75f) - log1p(x * x))\n"
                             "EACH(rotate_by, atan2(x, 1.0f + i) + cbrt(x))\n";
static const char *const names[] = {"ripple", "squash", "stretch", "rotate_by"};

/* A GPU if there is one, else PoCL, else whatever there is. */
static cl_device_id choose_device(void)
{
    cl_platform_id platforms[16];
    cl_device_id chosen = NULL, device;
    cl_uint count;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++) {
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
        char name[256];
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS &&
            (!chosen || strcmp(name, "Portable Computing Language") == 0))
            chosen = device;
    }
    app_check(chosen ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "finding a device");
    return chosen;
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void run_each(const struct app *app, cl_program program, cl_mem data)
{
    size_t global = ITEMS, local = 64;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        cl_kernel kernel = app_kernel(program, names[i]);
        CHECK(clSetKernelArg(kernel, 0, sizeof data, &data));
        CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clFinish(app->queue));
}

int main(int argc, char **argv)
{
    struct app app = {.device = choose_device()};
    if (argc > 1) {
        char name[1024];
        CHECK(clGetDeviceInfo(app.device, CL_DEVICE_NAME, sizeof name, name, NULL));
        puts(name);
        return 0;
    }
    static cl_uint words[ITEMS];
    app.context = clCreateContext(NULL, 1, &app.device, NULL, NULL, NULL);
    app.queue = clCreateCommandQueue(app.context, app.device, 0, NULL);
    cl_mem data = clCreateBuffer(app.context, CL_MEM_COPY_HOST_PTR, sizeof words, words, NULL);

    double start = milliseconds();
    cl_program program = app_build(&app, source, NULL);
    run_each(&app, program, data);
    double ready = milliseconds();
    for (int round = 1; round < ROUNDS; round++)
        run_each(&app, program, data);

    CHECK(clEnqueueReadBuffer(app.queue, data, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    cl_uint checksum = 0;
    for (size_t i = 0; i < ITEMS; i++)
        checksum = checksum * 31 + words[i];
    printf("%8.1f ms   result %08x\n", ready - start, checksum);
    CHECK(clReleaseMemObject(data));
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
