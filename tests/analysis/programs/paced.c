/* paced LAUNCHES BATCH KERNEL_STEPS HOST_STEPS: does a set amount of work on the device and on the host for
 * each launch, and waits after each batch. Raising one of the numbers plants a regression. */
#include "tests/common/programs/app.h"

static const char source[] = "kernel void work(global uint *out, uint steps) {"
                             "    uint x = out[0];"
                             "    for (uint i = 0; i < steps; i++)"
                             "        x = (x ^ x >> 7) * 1664525 + i;"
                             "    out[0] = x;"
                             "}";

static cl_uint work_on_host(cl_uint x, cl_uint steps)
{
    for (cl_uint i = 0; i < steps; i++)
        x = (x ^ x >> 7) * 1664525 + i;
    return x;
}

int main(int argc, char **argv)
{
    app_check(argc != 5, "the arguments");
    int launches = atoi(argv[1]), batch = atoi(argv[2]);
    cl_uint kernel_steps = atoi(argv[3]), host_steps = atoi(argv[4]), result = 1;
    struct app app = app_open(0);
    cl_kernel kernel = app_kernel(app_build(&app, source, NULL), "work");
    cl_mem buffer = app_buffer(&app, sizeof(cl_uint));
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof kernel_steps, &kernel_steps));
    for (int i = 1; i <= launches; i++) {
        result = work_on_host(result, host_steps);
        CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
        if (i % batch == 0 || i == launches)
            CHECK(clFinish(app.queue));
    }
    printf("%u\n", result);
    return 0;
}
