/* trace_launches NAME COUNT [ENDING]: launches the kernel NAME, waits for it and prints "done PID".
 *
 * With the ending "serve" it does so again for each line of its input; with "crash" it aborts. The line goes
 * on with the milliseconds that the first OpenCL call and the launches took. */
#include "tests/common/programs/app.h"

#include "base/clock.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    const char *ending = argc > 3 ? argv[3] : "";
    char source[2048];
    snprintf(source, sizeof source, "kernel void %s(global int *out, int i) { *out = i; }", argv[1]);
    uint64_t start = clock_now();
    app_platform();
    uint64_t first_call = clock_now() - start;
    struct app app = app_open(0);
    cl_program program = app_build(&app, source, NULL);
    cl_kernel kernel = app_kernel(program, argv[1]);
    cl_mem buffer = app_buffer(&app, sizeof(int));
    int count = atoi(argv[2]), last = -1;
    do {
        start = clock_now();
        for (int i = 0; i < count; i++) {
            CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
            CHECK(clSetKernelArg(kernel, 1, sizeof i, &i));
            CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
        }
        CHECK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, sizeof last, &last, 0, NULL, NULL));
        app_check(last != count - 1, "the result");
        printf("done %d %d %d\n", getpid(), (int)(first_call / MILLISECOND),
               (int)((clock_now() - start) / MILLISECOND));
        fflush(stdout);
    } while (strcmp(ending, "serve") == 0 && getchar() != EOF);
    if (strcmp(ending, "crash") == 0)
        abort();
    return 0;
}
