/* build_series STEP...: builds and runs programs that all include "shared.h", and prints what each gives.
 *
 *   3       builds program 3, whose source is its own
 *   v3      builds the one source of a tuner with -DVARIANT=3
 *   l3      compiles and links program 3; e3 does so with the file embedded.h as an embedded header
 *   pause   says so, and waits for a line
 *   take    creates a buffer of 9 GiB, and releases it; take-svm does so with SVM
 *
 * Options come from $TEST_OPTIONS, and $TEST_EDIT_3 is added to the source of program 3. */
#include "tests/common/programs/app.h"

static struct app app;

static cl_program from_source(const char *source)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(app.context, 1, &source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    return program;
}

static cl_program link_with_header(const char *source, const char *options)
{
    char text[256] = "";
    FILE *file = fopen("embedded.h", "r");
    app_check(!file || !fread(text, 1, sizeof text - 1, file) || fclose(file), "reading embedded.h");
    cl_program header = from_source(text), object = from_source(source);
    cl_int status;
    CHECK(clCompileProgram(object, 0, NULL, options, 1, &header, &(const char *){"shared.h"}, NULL, NULL));
    cl_program program = clLinkProgram(app.context, 0, NULL, "", 1, &object, NULL, NULL, &status);
    app_check(status, "clLinkProgram");
    CHECK(clReleaseProgram(header));
    CHECK(clReleaseProgram(object));
    return program;
}

static void build_and_run(char kind, int number)
{
    char source[512], options[256], name[32];
    int own = kind == 'v' ? 0 : number;
    snprintf(name, sizeof name, "TEST_EDIT_%d", own);
    snprintf(source, sizeof source,
             "#include \"shared.h\"\n#ifndef VARIANT\n#define VARIANT 0\n#endif\n%s\n"
             "kernel void k%d(global long *out) { out[0] = SHARED + VARIANT + %d; }\n",
             getenv(name) ?: "", own, own);
    snprintf(options, sizeof options, kind == 'v' ? "%s -DVARIANT=%d" : "%s", getenv("TEST_OPTIONS") ?: "-I.",
             number);
    cl_program program = kind == 'l'   ? app_compile_and_link(&app, source, options)
                         : kind == 'e' ? link_with_header(source, options)
                                       : app_build(&app, source, options);
    snprintf(name, sizeof name, "k%d", own);
    cl_kernel kernel = app_kernel(program, name);
    cl_long result;
    cl_mem buffer = app_buffer(&app, sizeof result);
    CHECK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(app.queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    printf("%lld\n", (long long)result);
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv)
{
    setbuf(stdout, NULL);
    app = app_open(0);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "pause") == 0) {
            puts("paused");
            for (int c = 0; c != '\n' && c != EOF;)
                c = getchar();
        } else if (strcmp(argv[i], "take") == 0) {
            cl_mem buffer = clCreateBuffer(app.context, CL_MEM_READ_WRITE, (size_t)9 << 30, NULL, NULL);
            if (buffer)
                CHECK(clReleaseMemObject(buffer));
        } else if (strcmp(argv[i], "take-svm") == 0) {
            clSVMFree(app.context, clSVMAlloc(app.context, CL_MEM_READ_WRITE, (size_t)9 << 30, 0));
        } else {
            build_and_run(argv[i][0], (int)strtol(argv[i] + (argv[i][0] > '9'), NULL, 10));
        }
    }
    app_close(&app);
    return 0;
}
