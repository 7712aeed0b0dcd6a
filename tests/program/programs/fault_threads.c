/* Usage: fault_threads together|churn. Prints one result for each thread.
 * together: all build the same source at the same moment.
 * churn: all use one program's kernels, pass kernels to each other, and build and drop programs of their own.
 */
#include "probe.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    THREADS = 8,
    ROUNDS = 3000
};

static struct app app;
static cl_program common;
static pthread_barrier_t barrier;
static _Atomic(cl_kernel) passed_on;

static void *together(void *result)
{
    cl_program program = probe_create(&app, 1);
    pthread_barrier_wait(&barrier);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    *(cl_ulong *)result = probe_run(&app, program, 1);
    CHECK(clReleaseProgram(program));
    return NULL;
}

/* The kernel must look new, and then be this thread's alone. */
static cl_ulong use(cl_kernel kernel, cl_mem out, cl_int n)
{
    cl_int unready = clEnqueueTask(app.queue, kernel, 0, NULL, NULL);
    probe_launch(&app, kernel, out, n);
    return probe_read(&app, out) + unready;
}

static void *churn(void *result)
{
    cl_ulong *sum = result;
    cl_int me = (cl_int)*sum;
    cl_mem out = app_buffer(&app, sizeof *sum);
    pthread_barrier_wait(&barrier);
    for (cl_int round = 0; round < ROUNDS; round++) {
        cl_program own = round % 20 ? NULL : probe_build(&app, round % 7);
        cl_kernel kernel = app_kernel(own ? own : common, "probe");
        if (own)
            CHECK(clReleaseProgram(own));
        *sum = *sum * 31 + use(kernel, out, me * ROUNDS + round);
        if (round % 3 == 0)
            kernel = atomic_exchange(&passed_on, kernel);
        if (kernel)
            CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseMemObject(out));
    return NULL;
}

int main(int argc, char **argv)
{
    bool churning = argc > 1 && !strcmp(argv[1], "churn");
    pthread_t threads[THREADS];
    cl_ulong results[THREADS];
    app = app_open(0);
    common = churning ? probe_build(&app, 100) : NULL;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        results[i] = i;
        app_check(pthread_create(&threads[i], NULL, churning ? churn : together, &results[i]),
                  "pthread_create");
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%016llx\n", (unsigned long long)results[i]);
    }
    if (churning) {
        CHECK(clReleaseProgram(common));
        CHECK(clReleaseKernel(passed_on));
    }
    app_close(&app);
    return 0;
}
