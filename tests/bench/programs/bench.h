/* What the benchmark programs share. */
#pragma once

#include "base/clock.h"
#include "tests/common/programs/app.h"

enum {
    MAX_SAMPLES = 400,
    MIN_SAMPLES = 3,
    SAMPLING_NS = 250 * MILLISECOND,
    NAME_SIZE = 16,
    ARGUMENTS = 4
};

struct samples {
    size_t count;
    double values[MAX_SAMPLES];
};

static inline void samples_add(struct samples *samples, double value)
{
    samples->values[samples->count++] = value;
}

/* Bounded by time too, as the same call takes 10 ns on one driver and 300 us on another. */
static inline bool samples_wanted(const struct samples *samples, uint64_t began)
{
    return samples->count < MIN_SAMPLES ||
           (samples->count < MAX_SAMPLES && clock_now() - began < SAMPLING_NS);
}

static inline int samples_compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static inline double samples_median(struct samples *samples)
{
    qsort(samples->values, samples->count, sizeof(double), samples_compare);
    return samples->values[samples->count / 2];
}

static inline void bench_require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static inline _Noreturn void bench_usage(const char *usage)
{
    fprintf(stderr, "usage: %s\n", usage);
    exit(2);
}

static inline void bench_kernel_name(char name[NAME_SIZE], int index)
{
    snprintf(name, NAME_SIZE, "k%d", index);
}

/* Kernels k0, k1... that take two buffers and two numbers, and do nothing. To be freed. */
static inline char *bench_empty_source(int kernels)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    bench_require(text, "open_memstream");
    for (int i = 0; i < kernels; i++)
        fprintf(text, "kernel void k%d(global float *a, global float *b, int m, int n) {}\n", i);
    fclose(text);
    return source;
}

static inline cl_program bench_empty_program(const struct app *app, int kernels)
{
    char *source = bench_empty_source(kernels);
    cl_program program = app_build(app, source, "");
    free(source);
    return program;
}

static inline void bench_set_arguments(cl_api_clSetKernelArg set, cl_kernel kernel, cl_mem buffer, int number)
{
    CHECK(set(kernel, 0, sizeof buffer, &buffer));
    CHECK(set(kernel, 1, sizeof buffer, &buffer));
    CHECK(set(kernel, 2, sizeof number, &number));
    CHECK(set(kernel, 3, sizeof number, &number));
}

static inline void bench_launch(cl_api_clEnqueueNDRangeKernel enqueue, const struct app *app,
                                cl_kernel kernel)
{
    CHECK(enqueue(app->queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
}

/* To be freed. */
static inline unsigned char *bench_binary(cl_program program, size_t *size)
{
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
    unsigned char *binary = malloc(*size);
    bench_require(binary, "malloc");
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return binary;
}

static inline cl_program bench_load(const struct app *app, const unsigned char *binary, size_t size)
{
    cl_int status;
    cl_program program =
        clCreateProgramWithBinary(app->context, 1, &app->device, &size, &binary, NULL, &status);
    app_check(status, "clCreateProgramWithBinary");
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return program;
}
