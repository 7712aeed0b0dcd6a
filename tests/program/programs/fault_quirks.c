/* Ordinary uses of OpenCL that meet a quirk of some driver. Usage: fault_quirks SCENARIO [ARGUMENT] */
#include "probe.h"

static struct app app;
static const char *argument;

static void show(cl_program program)
{
    printf("result %016llx\n", (unsigned long long)probe_run(&app, program, 1));
}

static void show_options(cl_program program)
{
    char options[256];
    size_t size;
    CHECK(
        clGetProgramBuildInfo(program, app.device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, &size));
    printf("options '%s' in %zu\n", options, size);
}

static void *extension(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(app.platform, name);
    app_check(!function, name);
    return function;
}

static void CL_CALLBACK ignore(cl_program program, void *unused)
{
}

/* With the argument `callback`, it has one. */
static cl_program compiled(cl_program program)
{
    CHECK(clCompileProgram(program, 0, NULL, getenv("TEST_OPTIONS"), 0, NULL, NULL,
                           strcmp(argument, "callback") ? NULL : ignore, NULL));
    CHECK(clUnloadPlatformCompiler(app.platform));
    return program;
}

static void link_and_show(cl_program object, const char *options)
{
    cl_int status;
    cl_program linked = clLinkProgram(app.context, 0, NULL, options, 1, &object, NULL, NULL, &status);
    CHECK(status);
    show(linked);
    CHECK(clReleaseProgram(linked));
}

/* The second kernel can be a recycled one. */
static void plain(void)
{
    cl_program program = probe_build(&app, 1);
    show(program);
    show(program);
    CHECK(clReleaseProgram(program));
}

static void build(void)
{
    cl_program program = probe_build(&app, 1);
    show(program);
    show_options(program);
    CHECK(clReleaseProgram(program));
}

static void compile(void)
{
    CHECK(clReleaseProgram(compiled(probe_create(&app, 1))));
}

/* The argument holds the link's options, if it starts like one. */
static void link_one(void)
{
    cl_program object = compiled(probe_create(&app, 1));
    link_and_show(object, argument[0] == '-' ? argument : NULL);
    show_options(object);
    CHECK(clReleaseProgram(object));
}

static void compile_again(void)
{
    cl_program program = probe_build(&app, 1);
    show(program);
    link_and_show(compiled(compiled(program)), NULL);
    CHECK(clReleaseProgram(program));
}

static void rebuild_with_kernel(void)
{
    cl_program program = probe_build(&app, 1);
    cl_kernel kernel = app_kernel(program, "probe");
    CHECK(clBuildProgram(program, 0, NULL, "-Dn=other", NULL, NULL));
    CHECK(clReleaseKernel(kernel));
    show(program);
    CHECK(clReleaseProgram(program));
}

static void edit_header(void)
{
    FILE *header = fopen("a.h", "we");
    app_check(!header, "opening a.h");
    fputs("int edited;\n", header);
    fclose(header);
}

/* Asking an object for a kernel makes a hit compile after all. */
static void link_after_edit(void)
{
    cl_program object = compiled(probe_create(&app, 1));
    edit_header();
    app_check(clCreateKernel(object, "probe", NULL) != NULL, "an object has no kernels");
    if (*argument)
        CHECK(rename(argument, "a.h"));
    link_and_show(object, "-cl-fast-relaxed-math");
    CHECK(clReleaseProgram(object));
}

static void extension_after_edit(void)
{
    cl_program program = probe_build(&app, 1);
    cl_int (*get_digest)(cl_program, cl_ulong *) = extension("clGetProgramDigestFAKE");
    cl_ulong digest = 0;
    edit_header();
    CHECK(get_digest(program, &digest));
    printf("digest %016llx, ", (unsigned long long)digest);
    show(program);
    CHECK(clReleaseProgram(program));
}

/* The argument, if there is one, is the value of a specialisation constant. */
static void il(void)
{
    static const char text[] = "\x03\x02\x23\x07\nkernel void probe(global ulong *out, int n) { SPEC_1 }\n";
    cl_uint value = strtoul(argument, NULL, 10);
    cl_int status;
    cl_program program = clCreateProgramWithIL(app.context, text, strlen(text), &status);
    CHECK(status);
    if (*argument)
        CHECK(clSetProgramSpecializationConstant(program, 1, sizeof value, &value));
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    show(program);
    CHECK(clReleaseProgram(program));
}

/* Of two programs that were built before the function is looked up, one has a kernel. */
static void unknown_extension(void)
{
    cl_program programs[] = {probe_build(&app, 1), probe_build(&app, 2), NULL};
    cl_kernel kernel = app_kernel(programs[1], "probe");
    cl_int (*get_digest)(cl_program, cl_ulong *) = extension("clGetProgramDigestFAKE");
    programs[2] = probe_build(&app, 3);
    for (int i = 0; i < 3; i++) {
        cl_ulong digest = 0;
        cl_int status = get_digest(programs[i], &digest);
        printf("status %d, digest %016llx, ", status, (unsigned long long)digest);
        show(programs[i]);
        CHECK(clReleaseProgram(programs[i]));
    }
    CHECK(clReleaseKernel(kernel));
}

static cl_int use_kernel(void *function, cl_kernel kernel)
{
    cl_int (*suggest)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *) =
        function;
    cl_api_clEnqueueNDRangeKernel enqueue = function;
    size_t range = 1, local = 1;
    return strstr(argument, "Enqueue") ? enqueue(app.queue, kernel, 1, NULL, &range, &local, 0, NULL, NULL)
                                       : suggest(app.queue, kernel, 1, NULL, &range, &local);
}

/* The argument names a function that needs a kernel's arguments. It gets none, one, and both. */
static void kernel_extension(void)
{
    void *function = extension(argument);
    cl_program program = probe_build(&app, 1);
    cl_mem out = app_buffer(&app, sizeof(cl_ulong));
    for (cl_int round = 0; round < 3; round++) {
        cl_kernel kernel = app_kernel(program, "probe");
        printf("%d ", use_kernel(function, kernel));
        CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
        printf("%d ", use_kernel(function, kernel));
        probe_launch(&app, kernel, out, round);
        printf("%d ", use_kernel(function, kernel));
        printf("%016llx\n", (unsigned long long)probe_read(&app, out));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv)
{
    static const struct probe_scenario scenarios[] = {{"plain", plain},
                                                      {"build", build},
                                                      {"compile", compile},
                                                      {"link", link_one},
                                                      {"compile-again", compile_again},
                                                      {"rebuild-with-kernel", rebuild_with_kernel},
                                                      {"link-after-edit", link_after_edit},
                                                      {"extension-after-edit", extension_after_edit},
                                                      {"il", il},
                                                      {"unknown-extension", unknown_extension},
                                                      {"kernel-extension", kernel_extension},
                                                      {0}};
    argument = argc > 2 ? argv[2] : "";
    return probe_play(&app, scenarios, argc > 1 ? argv[1] : "");
}
