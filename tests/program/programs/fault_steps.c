/* Takes its arguments as steps: a number builds and runs that program and prints what it sees of it;
 * `pause` says so and waits for a line of input. */
#include "probe.h"

#include <unistd.h>

static void describe(const struct app *app, cl_program program)
{
    char names[256] = "", log[256], attributes[256] = "";
    cl_uint arguments;
    size_t source_size;
    cl_kernel kernel = app_kernel(program, "probe");
    CHECK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source_size));
    CHECK(clGetProgramBuildInfo(program, app->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL));
    /* OpenCL 1.1 refuses these two. */
    cl_int has_names = clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL);
    cl_int has_attributes =
        clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof attributes, attributes, NULL);
    CHECK(clReleaseKernel(kernel));
    printf("source %zu, arguments %u, kernels %d '%s', attributes %d '%s', log '%.*s'", source_size,
           arguments, has_names, names, has_attributes, attributes, (int)strcspn(log, "\n"), log);
}

int main(int argc, char **argv)
{
    struct app app = app_open(0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "pause")) {
            char byte;
            puts("paused");
            if (read(STDIN_FILENO, &byte, 1) < 0)
                return 1;
            continue;
        }
        cl_program program = probe_build(&app, strtol(argv[i], NULL, 10));
        printf("%s: %016llx, ", argv[i], (unsigned long long)probe_run(&app, program, 1));
        describe(&app, program);
        putchar('\n');
        CHECK(clReleaseProgram(program));
    }
    app_close(&app);
    return 0;
}
