/* Ways of making and releasing kernels, for the fake driver. Usage: pool_kernels SCENARIO */
#include "tests/program/programs/probe.h"

#define ROUNDS 20

static struct app app;
/* Where a leak check finds what is left alive on purpose. */
static void *volatile kept_program, *volatile kept_kernel;

/* Each scenario ends with its program alive, so the driver's count of objects includes the parked kernels. */
static cl_program built(void)
{
    return kept_program = probe_build(&app, 1);
}

static void launched(void)
{
    cl_program program = built();
    for (int round = 0; round < ROUNDS; round++)
        printf("%016llx\n", (unsigned long long)probe_run(&app, program, round));
}

/* Sets one argument with this size, and then launches without the other. */
static void half_set(size_t size)
{
    cl_program program = built();
    const cl_long value = 7;
    for (int round = 0; round < ROUNDS; round++) {
        cl_kernel kernel = app_kernel(program, "probe");
        printf("%d ", clSetKernelArg(kernel, 1, size, &value));
        printf("%d\n", clEnqueueTask(app.queue, kernel, 0, NULL, NULL));
        CHECK(clReleaseKernel(kernel));
    }
}

static void number_only(void)
{
    half_set(sizeof(cl_int));
}

static void refused(void)
{
    half_set(1);
}

/* The last kernel is a recycled one, whose launch the driver itself must judge. */
static void untouched(void)
{
    cl_program program = built();
    for (int round = 1; round < ROUNDS; round++)
        CHECK(clReleaseKernel(app_kernel(program, "probe")));
    cl_kernel kernel = app_kernel(program, "probe");
    printf("%d\n", clEnqueueTask(NULL, kernel, 0, NULL, NULL));
    printf("%d\n", clEnqueueTask(app.queue, kernel, 0, NULL, NULL));
    CHECK(clReleaseKernel(kernel));
}

static void all_at_once(void)
{
    cl_program program = built();
    for (int round = 0; round < ROUNDS; round++) {
        cl_kernel kernels[2];
        CHECK(clCreateKernelsInProgram(program, 2, kernels, NULL));
        CHECK(clReleaseKernel(kernels[0]));
        CHECK(clReleaseKernel(kernels[1]));
    }
}

static void clones(void)
{
    cl_kernel original = kept_kernel = app_kernel(built(), "probe");
    for (int round = 0; round < ROUNDS; round++)
        CHECK(clReleaseKernel(clCloneKernel(original, NULL)));
}

static void from_before_a_rebuild(void)
{
    cl_program program = built();
    cl_kernel kernels[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        kernels[i] = app_kernel(program, "probe");
    CHECK(clBuildProgram(program, 0, NULL, "-Dn=other", NULL, NULL));
    for (int i = 0; i < ROUNDS; i++)
        CHECK(clReleaseKernel(kernels[i]));
}

int main(int argc, char **argv)
{
    static const struct probe_scenario scenarios[] = {{"launched", launched},
                                                      {"number-only", number_only},
                                                      {"refused", refused},
                                                      {"untouched", untouched},
                                                      {"all-at-once", all_at_once},
                                                      {"clones", clones},
                                                      {"from-before-a-rebuild", from_before_a_rebuild},
                                                      {0}};
    return probe_play(&app, scenarios, argc > 1 ? argv[1] : "");
}
