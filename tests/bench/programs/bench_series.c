/* Builds programs one after another, as a real application does at its start. Each has its own arithmetic
 * kernels, and includes "shared.h", which defines SHARED. $TEST_OPTIONS is added to the options, and
 * $TEST_OTHERS to every source but the first.
 * `launch` also runs each kernel. `hog` does so too, and after the first build fills nine tenths of the
 * device's memory. `$TEST_PAUSE_MS` gives helpers time to start before that. */
#include "bench.h"

enum {
    ITEMS = 64,
    HOG_PARTS = 18,
};

static cl_program build(const struct app *app, int number, int kernels)
{
    char *source, options[256];
    size_t size;
    FILE *text = open_memstream(&source, &size);
    bench_require(text, "open_memstream");
    fprintf(text, "#include \"shared.h\"\n// %s\n", number ? getenv("TEST_OTHERS") ?: "" : "");
    for (int i = 0; i < kernels; i++) {
        fprintf(text,
                "kernel void k%d(global float *data)\n{\n"
                "    float x = data[get_global_id(0)] * SHARED, y = get_global_id(0);\n"
                "    for (int step = 0; step < %d; step++)\n"
                "        x = sin(x * %d.5f + y) + sqrt(fabs(x) + 0.%df) * exp(-x * x) + cos(y * x) * tan(x + "
                "%d);\n"
                "    data[get_global_id(0)] = x;\n}\n",
                i, 2 + i % 3, i, number + 1, number);
    }
    fclose(text);
    snprintf(options, sizeof options, "-I. %s", getenv("TEST_OPTIONS") ?: "");
    cl_program program = app_build(app, source, options);
    free(source);
    return program;
}

static void launch(const struct app *app, cl_program program, int index, cl_mem buffer)
{
    char name[NAME_SIZE];
    bench_kernel_name(name, index);
    cl_kernel kernel = app_kernel(program, name);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    CHECK(clFinish(app->queue));
    CHECK(clReleaseKernel(kernel));
}

/* The buffers last until the process ends. Drivers allocate at the first use. */
static void hog(const struct app *app)
{
    cl_ulong memory;
    clock_sleep(strtoull(getenv("TEST_PAUSE_MS") ?: "0", NULL, 10) * MILLISECOND);
    CHECK(clGetDeviceInfo(app->device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL));
    for (int i = 0; i < HOG_PARTS; i++) {
        size_t size = memory / 20 & ~(size_t)3;
        CHECK(clEnqueueFillBuffer(app->queue, app_buffer(app, size), &i, sizeof i, 0, size, 0, NULL, NULL));
    }
    CHECK(clFinish(app->queue));
}

int main(int argc, char **argv)
{
    int programs = argc > 2 ? atoi(argv[1]) : 0, kernels = argc > 2 ? atoi(argv[2]) : 0;
    bool hogs = argc == 4 && !strcmp(argv[3], "hog"),
         launches = hogs || (argc == 4 && !strcmp(argv[3], "launch"));
    if (programs < 1 || kernels < 1 || argc != 3 + launches)
        bench_usage("bench_series PROGRAMS KERNELS [launch | hog]");
    uint32_t words[ITEMS] = {0}, sum = 0;
    struct app app = app_open(0);
    cl_mem buffer = app_buffer(&app, sizeof words);
    CHECK(clEnqueueWriteBuffer(app.queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    for (int number = 0; number < programs; number++) {
        cl_program program = build(&app, number, kernels);
        if (hogs && !number)
            hog(&app);
        for (int i = 0; launches && i < kernels; i++)
            launch(&app, program, i, buffer);
        CHECK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
        for (int i = 0; i < ITEMS; i++)
            sum = sum * 31 + words[i];
        CHECK(clReleaseProgram(program));
    }
    printf("{\"checksum\": %u}\n", sum);
    CHECK(clReleaseMemObject(buffer));
    app_close(&app);
    return 0;
}
