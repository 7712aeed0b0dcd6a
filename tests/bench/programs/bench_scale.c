/* Work whose size is an argument, to see how its time grows. Prints the time of the whole of it.
 * Usage: bench_scale WORK SIZE */
#include "bench.h"

static struct app app;

static void all_kernels(const char *source, int count)
{
    cl_program program = app_build(&app, source, "");
    cl_kernel *kernels = calloc(count, sizeof *kernels);
    bench_require(kernels, "calloc");
    CHECK(clCreateKernelsInProgram(program, count, kernels, NULL));
    for (int i = 0; i < count; i++)
        CHECK(clReleaseKernel(kernels[i]));
    free(kernels);
    CHECK(clReleaseProgram(program));
}

static void ask_about_arguments(cl_kernel kernel)
{
    cl_uint count;
    char answer[64];
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (cl_uint i = 0; i < count; i++)
        for (cl_uint name = CL_KERNEL_ARG_ADDRESS_QUALIFIER; name <= CL_KERNEL_ARG_NAME; name++)
            CHECK(clGetKernelArgInfo(kernel, i, name, sizeof answer, answer, NULL));
}

static void by_name(const char *source, int count, bool asks)
{
    cl_program program = app_build(&app, source, asks ? "-cl-kernel-arg-info" : "");
    for (int i = 0; i < count; i++) {
        char name[NAME_SIZE];
        bench_kernel_name(name, i);
        cl_kernel kernel = app_kernel(program, name);
        if (asks)
            ask_about_arguments(kernel);
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseProgram(program));
}

static void each_kernel(const char *source, int count)
{
    by_name(source, count, false);
}

static void queries(const char *source, int count)
{
    by_name(source, count, true);
}

static void arguments(const char *source, int count)
{
    by_name(source, 1, true);
}

static void once(const char *source, int count)
{
    CHECK(clReleaseProgram(app_build(&app, source, "")));
}

static void variants(const char *source, int count)
{
    for (int i = 0; i < count; i++) {
        char options[32];
        snprintf(options, sizeof options, "-DVARIANT=%d", i);
        CHECK(clReleaseProgram(app_build(&app, source, options)));
    }
}

/* `item` is repeated with each number below the count. To be freed. */
static char *repeated(const char *start, const char *item, const char *end, int count)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    bench_require(text, "open_memstream");
    fputs(start, text);
    for (int i = 0; i < count; i++)
        fprintf(text, item, i);
    fputs(end, text);
    fclose(text);
    return source;
}

static char *with_arguments(int count)
{
    return repeated("kernel void k0(global float *a", ", int n%d", ") {}\n", count);
}

static char *with_headers(int count)
{
    return repeated("", "#include \"headers/%d.h\"\n", "kernel void k0(global float *a) {}\n", count);
}

static char *with_one_kernel(int count)
{
    return bench_empty_source(1);
}

static const struct work {
    const char *name;
    char *(*source)(int count);
    void (*run)(const char *source, int count);
} works[] = {
    {"all-kernels", bench_empty_source, all_kernels},
    {"each-kernel", bench_empty_source, each_kernel},
    {"queries", bench_empty_source, queries},
    {"arguments", with_arguments, arguments},
    {"headers", with_headers, once},
    {"variants", with_one_kernel, variants},
    {0},
};

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[2]) : 0;
    const struct work *work = works;
    while (count > 0 && work->name && strcmp(work->name, argv[1]) != 0)
        work++;
    if (count < 1 || !work->name)
        bench_usage("bench_scale all-kernels|each-kernel|queries|arguments|headers|variants SIZE");

    char *source = work->source(count);
    app = app_open(0);
    uint64_t began = clock_now();
    work->run(source, count);
    printf("{\"total_ms\": %.4f}\n", (clock_now() - began) / 1e6);
    app_close(&app);
    free(source);
    return 0;
}
