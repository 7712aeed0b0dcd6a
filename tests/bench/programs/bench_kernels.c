/* Times the creation and release of kernels: in a loop, on many threads, and as a service does it. */
#include "bench.h"

#include <pthread.h>

enum {
    BATCH = 128,
    THREADS = 16,
    THREAD_NS = 20 * MILLISECOND,
    THREAD_MAX_BATCH = 16384,
    QUERY_KERNELS = 50
};

/* With a buffer, each kernel gets its arguments before it is released. */
static void cycle(cl_program program, const char *name, cl_mem buffer, int times)
{
    for (int i = 0; i < times; i++) {
        cl_kernel kernel = app_kernel(program, name);
        if (buffer)
            bench_set_arguments(clSetKernelArg, kernel, buffer, i);
        CHECK(clReleaseKernel(kernel));
    }
}

static double cycle_ns(cl_program program, cl_mem buffer)
{
    struct samples samples = {0};
    cycle(program, "k0", buffer, 1);
    for (uint64_t began = clock_now(); samples_wanted(&samples, began);) {
        uint64_t start = clock_now();
        cycle(program, "k0", buffer, BATCH);
        samples_add(&samples, (double)(clock_now() - start) / BATCH);
    }
    return samples_median(&samples);
}

struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    cl_program program;
    char name[NAME_SIZE];
    double cycle_ns;
};

/* CPU time, as there may be fewer cores than threads. */
static uint64_t thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return clock_from_timespec(now);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    cycle(worker->program, worker->name, NULL, 1);
    pthread_barrier_wait(worker->start);
    uint64_t began = thread_ns(), spent = 0, cycles = 0;
    /* Reading that clock is a system call, so batches grow until it does not count. */
    for (int batch = 1; spent < THREAD_NS; batch *= batch < THREAD_MAX_BATCH ? 2 : 1) {
        cycle(worker->program, worker->name, NULL, batch);
        cycles += batch;
        spent = thread_ns() - began;
    }
    worker->cycle_ns = (double)spent / (double)cycles;
    return NULL;
}

static double threads_ns(cl_program program, int count)
{
    struct worker workers[THREADS];
    struct samples samples = {0};
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, count);
    for (int i = 0; i < count; i++) {
        workers[i] = (struct worker){.start = &start, .program = program};
        bench_kernel_name(workers[i].name, i);
        bench_require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "pthread_create");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        samples_add(&samples, workers[i].cycle_ns);
    }
    pthread_barrier_destroy(&start);
    return samples_median(&samples);
}

/* Returns the microseconds that went into creating kernels. */
static double query(const struct app *app, cl_program program, cl_mem buffer)
{
    char names[QUERY_KERNELS][NAME_SIZE];
    cl_kernel kernels[QUERY_KERNELS];
    for (int i = 0; i < QUERY_KERNELS; i++)
        bench_kernel_name(names[i], i);
    uint64_t began = clock_now();
    for (int i = 0; i < QUERY_KERNELS; i++)
        kernels[i] = app_kernel(program, names[i]);
    uint64_t created = clock_now();
    for (int i = 0; i < QUERY_KERNELS; i++) {
        bench_set_arguments(clSetKernelArg, kernels[i], buffer, i);
        bench_launch(clEnqueueNDRangeKernel, app, kernels[i]);
    }
    CHECK(clFinish(app->queue));
    for (int i = 0; i < QUERY_KERNELS; i++)
        CHECK(clReleaseKernel(kernels[i]));
    return (created - began) / 1e3;
}

static void serve(const struct app *app, cl_program program, cl_mem buffer)
{
    struct samples later = {0};
    double first = query(app, program, buffer);
    for (uint64_t began = clock_now(); samples_wanted(&later, began);)
        samples_add(&later, query(app, program, buffer));
    printf("{\"first_us\": %.3f, \"later_us\": %.3f}\n", first, samples_median(&later));
}

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool loops = !strcmp(mode, "loop"), serves = !strcmp(mode, "service");
    if (!loops && !serves && strcmp(mode, "threads") != 0)
        bench_usage("bench_kernels loop|threads|service");

    struct app app = app_open(0);
    cl_program program = bench_empty_program(&app, loops ? 1 : serves ? QUERY_KERNELS : THREADS);
    cl_mem buffer = app_buffer(&app, 64);
    if (serves) {
        serve(&app, program, buffer);
    } else if (loops) {
        printf("{\"bare_ns\": %.2f, ", cycle_ns(program, NULL));
        printf("\"used_ns\": %.2f}\n", cycle_ns(program, buffer));
    } else {
        printf("{\"one_ns\": %.2f, ", threads_ns(program, 1));
        printf("\"many_ns\": %.2f}\n", threads_ns(program, THREADS));
    }
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseProgram(program));
    app_close(&app);
    return 0;
}
