/* Steps that create and build programs. They draw on few inputs, so that the same build comes up again. */
#include "model.h"

#include <sys/stat.h>
#include <unistd.h>

#define TEN(x) x x x x x x x x x x
#define IL_MAGIC "\x03\x02\x23\x07"
#define PLAIN "kernel void plain(global ulong *out, int n) { *out = n + VALUE; }\n"
#define MIXED                                                                                                \
    "kernel __attribute__((reqd_work_group_size(4,1,1)))\n"                                                  \
    "void mixed(global ulong *out, constant const int *in, local int *space, long wide) { *out = 1; }\n"
#define STATEFUL "global int calls;\nkernel void stateful(global ulong *out) { *out = ++calls; }\n"
#define WIDE                                                                                                 \
    "kernel void wide(global ulong *out" TEN(                                                                \
        ", int a, int b, int c, int d, int e, int f") ", int g, int h, int i, int j, int k, local int *l, "  \
                                                      "global int *m) {}\n"

static const char *const sources[] = {
    PLAIN MIXED STATEFUL,
    PLAIN MIXED STATEFUL "#warning mind the gap\nkernel void bare(void) {}\n" WIDE,
    "#include \"value.h\"\n" PLAIN MIXED,
    "#ifdef OTHER\nkernel void plain(global ulong *out, long n, int m) {}\n#else\n" PLAIN "#endif\n" STATEFUL,
    "#ifdef OTHER\n#error not today\n#endif\n" MIXED STATEFUL,
    "#define NAME \"value.h\"\n#include NAME\n" PLAIN,
    "int helper(void) { return VALUE; }\n",
    PLAIN "int unresolved(void);\n",
};
static const char *const ils[] = {IL_MAGIC "\n" PLAIN STATEFUL "SPEC_1 SPEC_2\n", IL_MAGIC "\n" MIXED,
                                  "no IL"};
static const char *const options[] = {
    NULL,
    NULL,
    "",
    "-DVALUE=1",
    "-D VALUE=2",
    "-DOTHER",
    "-I first -I second",
    "-Isecond",
    "-cl-kernel-arg-info",
    "-cl-kernel-arg-info -Werror",
    "--no-such-option",
};
static const char *const header_paths[] = {"value.h", "first/value.h", "second/value.h"};
static const char *const header_texts[] = {"#define VALUE 3\n", "#define VALUE 4\n"};

static void write_header(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file))
        app_check(CL_OUT_OF_RESOURCES, path);
}

void reset_headers(void)
{
    mkdir("first", 0777);
    mkdir("second", 0777);
    unlink(header_paths[1]);
    write_header(header_paths[0], header_texts[0]);
    write_header(header_paths[2], header_texts[1]);
}

void step_header(void)
{
    const char *path = ONE_OF(header_paths);
    unsigned text = below(COUNT(header_texts) + 1);
    /* After races each entry's recipe is built again, which needs the headers that it had. */
    if (world.races)
        return;
    /* A limit of the shim: a hit that is later rebuilt, linked or asked for its binaries for only some of its
     * devices is then compiled after all, with the headers of that moment. */
    if (world.device_count > 1) {
        release_all(KERNEL);
        release_all(PROGRAM);
    }
    say("header %s becomes %u", path, text);
    if (text < COUNT(header_texts))
        write_header(path, header_texts[text]);
    else
        unlink(path);
}

/* What a build's callback saw. */
struct notice {
    unsigned calls;
    cl_program program;
    cl_int kernel_status;
    cl_build_status statuses[MAX_DEVICES];
};

static void CL_CALLBACK take_notice(cl_program program, void *user_data)
{
    struct notice *notice = user_data;
    notice->calls++;
    notice->program = program;
    for (cl_uint i = 0; i < world.device_count; i++)
        if (clGetProgramBuildInfo(program, world.devices[i], CL_PROGRAM_BUILD_STATUS, sizeof(cl_build_status),
                                  &notice->statuses[i], NULL) != CL_SUCCESS)
            notice->statuses[i] = 1;
    cl_kernel kernel = clCreateKernel(program, "plain", &notice->kernel_status);
    if (kernel)
        clReleaseKernel(kernel);
}

/* The arguments that building, compiling and linking share. */
struct request {
    struct device_list devices;
    const char *options;
    void (*notify)(cl_program program, void *user_data);
    void *user_data;
    struct notice notice;
};

static void make_request(struct request *request, const char *chosen_options)
{
    *request = (struct request){.options = chosen_options};
    choose_devices(&request->devices);
    request->notify = one_in(3) ? take_notice : NULL;
    request->user_data = request->notify || one_in(60) ? &request->notice : NULL;
}

static void finish_request(const char *what, const struct request *request, cl_program program, cl_int status)
{
    const struct notice *notice = &request->notice;
    /* On the fake driver this waits for builds on other threads. */
    if (world.version >= 12)
        CHECK(clUnloadPlatformCompiler(world.platform));
    say("%s for %u devices from %d with '%s' = %d", what, request->devices.count,
        device_number(request->devices.storage[0]), request->options ? request->options : "NULL", status);
    if (request->notify)
        say("callback %u times, same program %d, statuses %08x, kernel %d", notice->calls,
            notice->program == program, checksum(notice->statuses, sizeof notice->statuses),
            notice->kernel_status);
}

static void build(struct thing *program)
{
    struct request request;
    make_request(&request, ONE_OF(options));
    say("building %s", name_of(program));
    cl_int status = clBuildProgram(handle_of(program), request.devices.count, request.devices.list,
                                   request.options, request.notify, request.user_data);
    finish_request("build", &request, program->handle, status);
    interrogate(program, 2);
}

/* The source comes in two pieces, whose memory is gone before the build. */
static struct thing *from_source(struct thing *context, unsigned which)
{
    char *text = strdup(sources[which]);
    size_t lengths[] = {1 + below(20), 0};
    const char *pieces[] = {text, one_in(60) ? NULL : text + lengths[0]};
    cl_int status = 1;
    cl_program program =
        clCreateProgramWithSource(handle_of(context), 2, pieces, lengths, one_in(9) ? NULL : &status);
    free(text);
    say("source %u in %s = %d", which, name_of(context), status);
    return adopt(PROGRAM, program, context);
}

struct thing *new_source_program(void)
{
    struct thing *context = pick(CONTEXT, NULL);
    return from_source(context, below(COUNT(sources)));
}

static struct thing *from_il(struct thing *context)
{
    unsigned which = below(COUNT(ils));
    cl_int status;
    cl_program program = clCreateProgramWithIL(handle_of(context), ils[which], strlen(ils[which]), &status);
    say("IL %u in %s = %d", which, name_of(context), status);
    return adopt(PROGRAM, program, context);
}

static void set_constant(const struct thing *program)
{
    cl_uint id = below(3), value = below(2);
    size_t size = one_in(10) ? 2 : sizeof value;
    say("constant %u of %s to %u = %d", id, name_of(program), value,
        clSetProgramSpecializationConstant(program->handle, id, size, &value));
}

void step_constant(void)
{
    struct thing *program = pick(PROGRAM, NULL);
    if (program && world.version >= 30)
        set_constant(program);
}

void step_program(void)
{
    struct thing *context = pick(CONTEXT, NULL);
    bool il = world.version >= 30 && one_in(4);
    struct thing *program =
        il ? from_il(context) : from_source(context, below(one_in(2) ? 3 : COUNT(sources)));
    while (program && il && one_in(2))
        set_constant(program);
    if (program && !one_in(6))
        build(program);
}

void step_build(void)
{
    struct thing *program = pick(PROGRAM, NULL);
    if (program)
        build(program);
}

static void compile(struct thing *program)
{
    const char *text = ONE_OF(header_texts), *name = one_in(4) ? "unused.h" : "value.h";
    cl_program header =
        one_in(2) ? clCreateProgramWithSource(program->context->handle, 1, &text, NULL, NULL) : NULL;
    struct request request;
    make_request(&request, ONE_OF(options));
    say("compiling %s, header %s %.15s", name_of(program), header ? name : "none", text);
    cl_int status = clCompileProgram(program->handle, request.devices.count, request.devices.list,
                                     request.options, header != NULL, header ? &header : NULL,
                                     header ? &name : NULL, request.notify, request.user_data);
    finish_request("compile", &request, program->handle, status);
    if (header)
        CHECK(clReleaseProgram(header));
    interrogate(program, 2);
}

static void link_with(struct thing *first, struct thing *second)
{
    static const char *const link_options[] = {NULL, NULL, "-create-library", "-cl-fast-relaxed-math",
                                               "--no"};
    cl_program inputs[] = {first->handle, handle_of(second)};
    struct request request;
    cl_int status;
    make_request(&request, ONE_OF(link_options));
    say("linking %s and %s", name_of(first), name_of(second));
    cl_program linked =
        clLinkProgram(first->context->handle, request.devices.count, request.devices.list, request.options,
                      second ? 2 : 1, inputs, request.notify, request.user_data, &status);
    finish_request("link", &request, linked, status);
    if (linked)
        interrogate(adopt(PROGRAM, linked, first->context), 2);
}

void step_compile_and_link(void)
{
    if (world.version < 12)
        return;
    struct thing *context = pick(CONTEXT, NULL);
    /* NVIDIA compiles a program that has kernels, and the fake driver cannot. */
    bool again = one_in(4) && !getenv("TEST_COMPILE_ONCE");
    struct thing *program = again ? pick(PROGRAM, NULL) : from_source(context, one_in(3) ? 6 : below(3));
    if (!program)
        return;
    compile(program);
    link_with(program, one_in(2) ? NULL : pick(PROGRAM, program));
}

void step_link(void)
{
    struct thing *first = pick(PROGRAM, NULL);
    if (first && world.version >= 12)
        link_with(first, one_in(2) ? NULL : pick(PROGRAM, first));
}

/* Takes a program's binaries, as an application with its own cache does, and loads them. */
void step_binary(void)
{
    static unsigned char storage[MAX_DEVICES][8192];
    struct thing *program = pick(PROGRAM, NULL);
    unsigned char *binaries[MAX_DEVICES];
    cl_device_id devices[MAX_DEVICES];
    size_t sizes[MAX_DEVICES], size;
    cl_int status, statuses[MAX_DEVICES] = {0};
    if (!program)
        return;
    memset(storage, 0, sizeof storage);
    CHECK(clGetProgramInfo(program->handle, CL_PROGRAM_DEVICES, sizeof devices, devices, &size));
    CHECK(clGetProgramInfo(program->handle, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    cl_uint count = size / sizeof *devices;
    for (cl_uint i = 0; i < count; i++)
        binaries[i] = one_in(12) ? NULL : storage[i];
    status =
        clGetProgramInfo(program->handle, CL_PROGRAM_BINARIES, one_in(12) ? size - 1 : size, binaries, NULL);
    say("binaries of %s = %d, %08x", name_of(program), status,
        status ? 0 : checksum(storage, count * sizeof *storage));
    if (status != CL_SUCCESS)
        return;
    cl_program loaded = clCreateProgramWithBinary(program->context->handle, count, devices, sizes,
                                                  (const unsigned char **)binaries, statuses, &status);
    say("from binaries = %d, %08x", status, checksum(statuses, sizeof statuses));
    if (loaded)
        build(adopt(PROGRAM, loaded, program->context));
}
