/* Usage: bench_counts TIMES
 * For callgrind, which starts a new count at each call of next_count. */
#include "bench.h"

void next_count(void);

__attribute__((noinline)) void next_count(void)
{
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        bench_usage("bench_counts TIMES");
    int times = atoi(argv[1]);
    struct app app = app_open(0);
    cl_program program = bench_empty_program(&app, 2);
    cl_kernel kernel = app_kernel(program, "k0");
    cl_mem buffer = app_buffer(&app, 64);
    bench_set_arguments(clSetKernelArg, kernel, buffer, 0);
    bench_launch(clEnqueueNDRangeKernel, &app, kernel);
    CHECK(clFinish(app.queue));
    CHECK(clReleaseKernel(app_kernel(program, "k1")));
    next_count();
    for (int i = 0; i < times / ARGUMENTS; i++)
        bench_set_arguments(clSetKernelArg, kernel, buffer, i);
    next_count();
    for (int i = 0; i < times; i++)
        CHECK(clReleaseKernel(app_kernel(program, "k1")));
    next_count();
    for (int i = 0; i < times; i++)
        bench_launch(clEnqueueNDRangeKernel, &app, kernel);
    next_count();
    CHECK(clFinish(app.queue));
    return 0;
}
