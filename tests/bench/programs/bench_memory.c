/* Resident memory after one build and launch, and its growth with each live kernel and program.
 * With `stand-ins`, each program gets a twin loaded from its binary, as it has under the shim on a hit. */
#include "bench.h"

enum {
    KERNELS = 20000,
    PROGRAMS = 2000
};

/* Unlike the totals in /proc/self/status, these are exact. */
static double resident_bytes(void)
{
    char line[512];
    double kibibytes = 0;
    FILE *maps = fopen("/proc/self/smaps", "r");
    bench_require(maps, "/proc/self/smaps");
    while (fgets(line, sizeof line, maps))
        if (!strncmp(line, "Rss:", 4))
            kibibytes += strtod(line + 4, NULL);
    fclose(maps);
    return kibibytes * 1024;
}

int main(int argc, char **argv)
{
    bool stand_ins = argc == 2 && !strcmp(argv[1], "stand-ins");
    if (argc > 1 && !stand_ins)
        bench_usage("bench_memory [stand-ins]");

    struct app app = app_open(0);
    char *source = bench_empty_source(1);
    cl_program program = app_build(&app, source, "");
    cl_mem buffer = app_buffer(&app, 64);
    cl_kernel kernel = app_kernel(program, "k0");
    bench_set_arguments(clSetKernelArg, kernel, buffer, 0);
    bench_launch(clEnqueueNDRangeKernel, &app, kernel);
    CHECK(clFinish(app.queue));
    size_t size = 0;
    unsigned char *binary = stand_ins ? bench_binary(program, &size) : NULL;
    double fixed = resident_bytes();

    for (int i = 0; i < KERNELS; i++)
        bench_set_arguments(clSetKernelArg, app_kernel(program, "k0"), buffer, i);
    double with_kernels = resident_bytes();

    for (int i = 0; i < PROGRAMS; i++) {
        if (stand_ins) {
            cl_int status;
            clCreateProgramWithSource(app.context, 1, (const char **)&source, NULL, &status);
            app_check(status, "clCreateProgramWithSource");
            bench_load(&app, binary, size);
        } else {
            app_build(&app, source, "");
        }
    }
    printf("{\"fixed_kib\": %.0f, \"kernel_bytes\": %.1f, \"program_bytes\": %.1f}\n", fixed / 1024,
           (with_kernels - fixed) / KERNELS, (resident_bytes() - with_kernels) / PROGRAMS);
    free(binary);
    free(source);
    return 0;
}
