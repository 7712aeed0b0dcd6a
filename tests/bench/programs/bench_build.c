/* Times a program of distinct arithmetic kernels, from its creation to the end of each one's first launch.
 * `save` also writes the driver's binary, taken after the launches. `load` starts from that file.
 * `launch` leaves out all kernels after the first few. `no-launch` only creates the kernels, for a driver
 * that cannot run them. */
#include "bench.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_KERNELS = 1000,
    ITEMS = 64
};

static char *arithmetic_source(int kernels)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    bench_require(text, "open_memstream");
    for (int i = 0; i < kernels; i++) {
        fprintf(text,
                "kernel void k%d(global float *data, float scale)\n{\n"
                "    float x = data[get_global_id(0)] * scale, y = get_global_id(0);\n"
                "    for (int step = 0; step < %d; step++)\n"
                "        x = sin(x * %d.5f + y) + sqrt(fabs(x) + 0.%df) * exp(-x * x);\n"
                "    data[get_global_id(0)] = x;\n}\n",
                i, 2 + i % 3, i, i + 1);
    }
    fclose(text);
    return source;
}

static cl_program load(const struct app *app, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY);
    bench_require(file >= 0 && fstat(file, &status) == 0, path);
    unsigned char *binary = malloc(status.st_size);
    bench_require(binary && read(file, binary, status.st_size) == status.st_size, path);
    close(file);
    cl_program program = bench_load(app, binary, status.st_size);
    free(binary);
    return program;
}

static void save(cl_program program, const char *path)
{
    size_t size;
    unsigned char *binary = bench_binary(program, &size);
    FILE *file = fopen(path, "wb");
    bench_require(file && fwrite(binary, size, 1, file) == 1 && fclose(file) == 0, path);
    free(binary);
}

static cl_kernel launch(const struct app *app, cl_program program, int index, cl_mem buffer)
{
    char name[NAME_SIZE];
    bench_kernel_name(name, index);
    cl_kernel kernel = app_kernel(program, name);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof(float), &(float){0.5F}));
    CHECK(clEnqueueNDRangeKernel(app->queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    return kernel;
}

static uint32_t checksum(const struct app *app, cl_mem buffer)
{
    uint32_t words[ITEMS], sum = 0;
    CHECK(clEnqueueReadBuffer(app->queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++)
        sum = sum * 31 + words[i];
    return sum;
}

static void create_kernels(int count)
{
    char *source = arithmetic_source(count), name[NAME_SIZE];
    struct app app = app_open(0);
    uint64_t began = clock_now();
    cl_program program = app_build(&app, source, "");
    for (int i = 0; i < count; i++) {
        bench_kernel_name(name, i);
        CHECK(clReleaseKernel(app_kernel(program, name)));
    }
    printf("{\"total_ms\": %.4f}\n", (clock_now() - began) / 1e6);
    CHECK(clReleaseProgram(program));
    app_close(&app);
    free(source);
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 0;
    bool saves = argc == 4 && !strcmp(argv[2], "save"), loads = argc == 4 && !strcmp(argv[2], "load");
    bool no_launch = argc == 3 && !strcmp(argv[2], "no-launch");
    int launched = argc == 4 && !strcmp(argv[2], "launch") ? atoi(argv[3]) : 0;
    if (count < 1 || launched < 0 || launched > count || count > MAX_KERNELS ||
        !(argc == 2 || saves || loads || launched || no_launch))
        bench_usage("bench_build KERNELS [save FILE | load FILE | launch KERNELS | no-launch]");
    if (no_launch) {
        create_kernels(count);
        return 0;
    }

    static const float zeros[ITEMS];
    static cl_kernel kernels[MAX_KERNELS];
    char *source = arithmetic_source(count);
    count = launched ?: count;
    struct app app = app_open(0);
    cl_mem buffer = app_buffer(&app, sizeof zeros);
    CHECK(clEnqueueWriteBuffer(app.queue, buffer, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, NULL));

    uint64_t began = clock_now();
    cl_program program = loads ? load(&app, argv[3]) : app_build(&app, source, "");
    uint64_t built = clock_now();
    for (int i = 0; i < count; i++)
        kernels[i] = launch(&app, program, i, buffer);
    CHECK(clFinish(app.queue));
    uint64_t finished = clock_now();

    printf("{\"total_ms\": %.4f, \"build_ms\": %.4f, \"checksum\": %u}\n", (finished - began) / 1e6,
           (built - began) / 1e6, checksum(&app, buffer));
    if (saves)
        save(program, argv[3]);
    for (int i = 0; i < count; i++)
        CHECK(clReleaseKernel(kernels[i]));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseMemObject(buffer));
    app_close(&app);
    free(source);
    return 0;
}
