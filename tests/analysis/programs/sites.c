/* Usage: sites [ROUNDS]
 * Two launch sites that take turns, a rare third, a leak and failing calls. Tests find each line by its mark.
 */
#include "tests/common/programs/app.h"

#define LEAKS 40
#define LEAK_BYTES 1000

static struct app app;
static cl_kernel kernel;
static const size_t one = 1;

__attribute__((noinline)) static void predict(void)
{
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL)); /* mark: predict */
}

static inline __attribute__((always_inline)) void correct(void)
{
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL)); /* mark: correct */
}

static void expect(cl_int status, cl_int wanted)
{
    app_check(status != wanted, "a call that should fail");
}

__attribute__((noinline)) static void fail(void)
{
    for (int i = 0; i < 7; i++)
        expect(clSetKernelArg(kernel, 9, sizeof i, &i), CL_INVALID_ARG_INDEX); /* mark: argument */
    for (int i = 0; i < 2; i++)
        expect(clCreateBuffer(app.context, 0, 0, NULL, NULL) != NULL, false); /* mark: empty */
    expect(clRetainEvent(NULL), CL_INVALID_EVENT);                            /* mark: event */
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 2000;
    const char *source = "kernel void step_once(global int *out) { *out += 1; }";
    app = app_open(0);
    cl_program program = clCreateProgramWithSource(app.context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));         /* mark: build */
    kernel = clCreateKernel(program, "step_once", NULL);               /* mark: create */
    cl_mem buffer = clCreateBuffer(app.context, 0, 65536, NULL, NULL); /* mark: buffer */
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int round = 0; round < rounds; round++) {
        predict();
        if (round % 2)
            correct();
        if (round == rounds - 3)
            CHECK(clEnqueueTask(app.queue, kernel, 0, NULL, NULL)); /* mark: rare */
        if (round * LEAKS % rounds == 0)
            app_check(!clCreateBuffer(app.context, 0, LEAK_BYTES, NULL, NULL), "leaking"); /* mark: leak */
    }
    fail();
    CHECK(clFinish(app.queue)); /* mark: wait */
    CHECK(clReleaseMemObject(buffer));
    return 0;
}
