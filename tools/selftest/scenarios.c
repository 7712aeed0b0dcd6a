/* Every build and every new launch shape is a compile, several times over, so keep both few and small. */
#include "tools/selftest/scenarios.h"

#include "base/clock.h"
#include "base/digest.h"
#include "tools/selftest/queries.h"

#include <glib.h>
#include <stdatomic.h>
#include <string.h>

#define OUTPUT_COUNT 128
#define LONG_NAME_LENGTH 1024

/* A kernel's first argument is its output. */
#define STORES(value) "kernel void k(global uint *out) { out[get_global_id(0)] = " value "; }\n"

struct range {
    size_t offset, global, local;
};

static const struct range one_item = {0, 1, 1};

static cl_program create(const char *source)
{
    return MAKE(clCreateProgramWithSource, probe.context, 1, &source, NULL);
}

static cl_program build(const char *source, const char *options)
{
    cl_program program = create(source);
    NEED(clBuildProgram, program, 1, &probe.device, options, NULL, NULL);
    return program;
}

static cl_mem set_new_output(cl_kernel kernel)
{
    cl_uint zeros[OUTPUT_COUNT] = {0};
    cl_mem output = MAKE(clCreateBuffer, probe.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    NEED(clSetKernelArg, kernel, 0, sizeof output, &output);
    return output;
}

static cl_int enqueue(cl_kernel kernel, struct range range)
{
    cl_int status = TRY(clEnqueueNDRangeKernel, probe.queue, kernel, 1, range.offset ? &range.offset : NULL,
                        &range.global, &range.local, 0, NULL, NULL);
    NEED(clFinish, probe.queue);
    return status;
}

/* Releases the output, and returns its checksum. */
static uint64_t read_output(cl_mem output)
{
    cl_uint values[OUTPUT_COUNT] = {0};
    NEED(clEnqueueReadBuffer, probe.queue, output, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    uint64_t checksum = digest_short(values, sizeof values);
    probe_step("the kernel's output");
    probe_answer("%u, %u, ... (checksum %08x)", values[0], values[1], (unsigned)checksum);
    NEED(clReleaseMemObject, output);
    return checksum;
}

/* Launches a kernel whose other arguments are set, releases it, and returns its output's checksum. */
static uint64_t launch(cl_kernel kernel, struct range range)
{
    cl_mem output = set_new_output(kernel);
    if (enqueue(kernel, range) != CL_SUCCESS) {
        probe_step("the launch");
        probe_give_up("refused");
    }
    uint64_t checksum = read_output(output);
    NEED(clReleaseKernel, kernel);
    return checksum;
}

static uint64_t run_and_release(cl_program program)
{
    uint64_t checksum = launch(MAKE(clCreateKernel, program, "k"), one_item);
    NEED(clReleaseProgram, program);
    return checksum;
}

/* A group of `wanted` items, or the largest power of two below it that the kernel allows. */
static size_t group_size(cl_kernel kernel, size_t wanted)
{
    size_t most = 1;
    NEED(clGetKernelWorkGroupInfo, kernel, probe.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    while (wanted > MAX(most, 1))
        wanted /= 2;
    return wanted;
}

static void results(void)
{
    cl_program program = build("constant float weights[4] = {0.1f, 1.7f, -2.3f, 4.9f};\n"
                               "kernel void k(global uint *out, float scale)\n"
                               "{\n"
                               "    local float shared[16];\n"
                               "    size_t i = get_global_id(0), place = get_local_id(0);\n"
                               "    shared[place] = sqrt(i * scale) / weights[i % 4] + exp(scale / i);\n"
                               "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                               "    out[i] = as_uint(shared[get_local_size(0) - 1 - place] * scale + i);\n"
                               "    atomic_add(out, (uint)i);\n"
                               "}\n",
                               NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    queries_kernel(kernel, program);
    NEED(clSetKernelArg, kernel, 1, sizeof(cl_float), &(cl_float){0.37F});
    launch(kernel, (struct range){1, 64, group_size(kernel, 16)});
    NEED(clReleaseProgram, program);
}

static void queries(void)
{
    cl_program program =
        build("#warning self_test_warning\n"
              "kernel __attribute__((reqd_work_group_size(1, 1, 1)))\n"
              "void second(global uint *out, constant float4 *table, local int *room,\n"
              "            const short step) { room[0] = step; out[0] = table[room[0]].x; }\n"
              "kernel void first(global uint *out) { out[0] = 1; }\n",
              probe.has_1_2 ? "-cl-kernel-arg-info" : "-DUNUSED");
    queries_program(program);
    queries_log(program, "self_test_warning");
    cl_kernel kernels[2] = {0};
    NEED(clCreateKernelsInProgram, program, COUNT_OF(kernels), kernels, NULL);
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        probe_stage(i ? "kernel 2" : "kernel 1");
        queries_kernel(kernels[i], program);
        NEED(clReleaseKernel, kernels[i]);
    }
    NEED(clReleaseProgram, program);
}

static void options(void)
{
    static const char *const choices[] = {"-DN=3", "-D N=7 -cl-fast-relaxed-math"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        probe_stage(choices[i]);
        cl_program program = build(STORES("as_uint((get_global_id(0) + 1.0f) / N)"), choices[i]);
        queries_build(program);
        run_and_release(program);
    }
}

static uint64_t run_with_header(const char *stage, const char *header)
{
    probe_stage(stage);
    probe_step("writing the header");
    if (g_mkdir_with_parents("include", 0700) != 0 || !g_file_set_contents("include/n.h", header, -1, NULL))
        probe_give_up("failed");
    probe_status(CL_SUCCESS);
    return run_and_release(build("#include \"n.h\"\n" STORES("N"), "-I include"));
}

static void edited_header(void)
{
    uint64_t before = run_with_header("before the edit", "#define N 11\n");
    if (run_with_header("after the edit", "#define N 22\n") == before) {
        probe_step("the kernel's output");
        probe_give_up("the same as before");
    }
}

/* OpenCL C 2.0 allows uneven work-groups. A device without it still has its link compared. */
static cl_program compile(const char *source)
{
    cl_program object = create(source);
    if (TRY(clCompileProgram, object, 1, &probe.device, "-cl-std=CL2.0", 0, NULL, NULL, NULL, NULL)) {
        NEED(clReleaseProgram, object);
        object = create(source);
        NEED(clCompileProgram, object, 1, &probe.device, NULL, 0, NULL, NULL, NULL, NULL);
    }
    queries_build(object);
    return object;
}

static void compile_and_link(void)
{
    if (!probe.has_1_2) {
        probe_step("clCompileProgram");
        probe_give_up("needs OpenCL 1.2");
    }
    cl_program objects[2];
    probe_stage("object 1");
    objects[0] = compile("uint triple(uint x) { return 3 * x; }\n");
    probe_stage("object 2");
    objects[1] = compile("uint triple(uint x);\n" STORES("triple(get_local_size(0))"));
    probe_stage("linked");
    cl_program program = MAKE(clLinkProgram, probe.context, 1, &probe.device, NULL, 2, objects, NULL, NULL);
    queries_build(program);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    size_t group = group_size(kernel, 16);
    launch(kernel, (struct range){0, 96, group});

    probe_stage("uneven work-groups");
    kernel = MAKE(clCreateKernel, program, "k");
    cl_mem output = set_new_output(kernel);
    enqueue(kernel, (struct range){0, 100, group});
    read_output(output);
    NEED(clReleaseKernel, kernel);
    NEED(clReleaseProgram, program);
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        NEED(clReleaseProgram, objects[i]);
}

/* It does not ask for CL_PROGRAM_KERNEL_NAMES, which corrupts NVIDIA's heap with such a name, nor launch the
 * kernel, for which PoCL needs a file of that name. */
static void long_name(void)
{
    g_autofree char *name = g_strnfill(LONG_NAME_LENGTH, 'n');
    g_autofree char *source = g_strdup_printf("kernel void %s(global uint *out) { out[0] = 1; }\n", name);
    cl_program program = build(source, NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    queries_kernel_name(kernel);
    NEED(clReleaseKernel, kernel);
    NEED(clReleaseProgram, program);
}

/* The bytes are not compared: drivers put times and temporary names into them. */
static void binary(void)
{
    cl_program program = build(STORES("44"), NULL);
    size_t size = 0;
    NEED(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    g_autofree unsigned char *bytes = g_malloc0(size + 1);
    NEED(clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    NEED(clReleaseProgram, program);

    probe_stage("from the binary");
    program = MAKE(clCreateProgramWithBinary, probe.context, 1, &probe.device, &size,
                   (const unsigned char **)&bytes, NULL);
    NEED(clBuildProgram, program, 1, &probe.device, NULL, NULL, NULL);
    queries_build(program);
    run_and_release(program);
}

static void rebuild(void)
{
    cl_program program = build(STORES("N"), "-DN=55");
    launch(MAKE(clCreateKernel, program, "k"), one_item);

    /* A driver may hold the kernel for a moment after its launch has ended, and refuse until then. */
    probe_stage("built again");
    probe_step("clBuildProgram");
    cl_int status;
    uint64_t deadline = clock_now() + 2 * SECOND;
    while ((status = probe.cl.clBuildProgram(program, 1, &probe.device, "-DN=66", NULL, NULL)) ==
               CL_INVALID_OPERATION &&
           clock_now() < deadline)
        clock_sleep(10 * MILLISECOND);
    probe_need(status);
    queries_build(program);
    run_and_release(program);
}

struct calls_back {
    _Atomic(cl_program) program;
    atomic_int count;
};

static void CL_CALLBACK note_call(cl_program program, void *user_data)
{
    struct calls_back *calls = user_data;
    calls->program = program;
    calls->count++;
}

static void callback(void)
{
    static struct calls_back calls;
    cl_program program = create(STORES("77"));
    NEED(clBuildProgram, program, 1, &probe.device, NULL, note_call, &calls);
    probe_step("waiting for the callback");
    while (!calls.count)
        clock_sleep(MILLISECOND);
    probe_answer("%s", calls.program == program ? "the application's program" : "another program");
    queries_build(program);
    run_and_release(program);
    probe_step("calls of the callback");
    probe_answer("%d", calls.count);
}

static void failing_build(void)
{
    cl_program program = create("#error self_test_error\n" STORES("88"));
    TRY(clBuildProgram, program, 1, &probe.device, "-DN=1", NULL, NULL);
    queries_build(program);
    queries_log(program, "self_test_error");
    cl_int status = CL_SUCCESS;
    probe_step("clCreateKernel");
    probe.cl.clCreateKernel(program, "k", &status);
    probe_status(status);
    NEED(clReleaseProgram, program);
}

/* Only the number is left unset, so that a driver that launches all the same touches no stray memory. */
static void use_kernel(const char *stage, cl_program program, size_t room, cl_uint number)
{
    probe_stage(stage);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    queries_local_memory(kernel);
    NEED(clSetKernelArg, kernel, 1, room, NULL);
    queries_local_memory(kernel);
    cl_mem unread = set_new_output(kernel);
    enqueue(kernel, one_item);
    NEED(clSetKernelArg, kernel, 2, sizeof number, &number);
    launch(kernel, one_item);
    NEED(clReleaseMemObject, unread);
}

static void recycling(void)
{
    cl_program program = build("kernel void k(global uint *out, local uint *room, uint number)\n"
                               "{ room[0] = number; barrier(CLK_LOCAL_MEM_FENCE); out[0] = room[0] + 1; }\n",
                               NULL);
    use_kernel("first use", program, 1024, 100);
    use_kernel("second use", program, 256, 200);
    use_kernel("third use", program, 512, 300);
    NEED(clReleaseProgram, program);
}

/* Each buffer is released while the next one is still to be computed from it. The last is written through a
 * queue that did not exist when it was made. */
static void buffers(void)
{
    static char zeros[2 << 20];
    const size_t size = sizeof zeros, items = OUTPUT_COUNT, group = 1;
    cl_uint values[OUTPUT_COUNT] = {1, 2, 3};
    cl_program program = build("kernel void k(global uint *out, global const uint *in)\n"
                               "{ out[get_global_id(0)] = 3 * in[get_global_id(0)] + 1; }\n",
                               NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, "k");
    cl_mem in = MAKE(clCreateBuffer, probe.context, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    for (int round = 0; round < 8; round++) {
        cl_mem out = MAKE(clCreateBuffer, probe.context, CL_MEM_READ_WRITE, size, NULL);
        /* On a CPU, a size is recycled only once such buffers are seen to be used in full. */
        if (round < 3)
            NEED(clEnqueueWriteBuffer, probe.queue, out, CL_TRUE, 0, size, zeros, 0, NULL, NULL);
        NEED(clSetKernelArg, kernel, 0, sizeof out, &out);
        NEED(clSetKernelArg, kernel, 1, sizeof in, &in);
        NEED(clEnqueueNDRangeKernel, probe.queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
        NEED(clReleaseMemObject, in);
        in = out;
    }
    cl_mem last = MAKE(clCreateBuffer, probe.context, CL_MEM_READ_WRITE, size, NULL);
    cl_command_queue later = MAKE(clCreateCommandQueue, probe.context, probe.device, 0);
    NEED(clEnqueueWriteBuffer, later, last, CL_FALSE, 0, sizeof values, values, 0, NULL, NULL);
    NEED(clFinish, later);
    NEED(clReleaseCommandQueue, later);
    read_output(in);
    probe_stage("on a later queue");
    read_output(last);
    NEED(clReleaseKernel, kernel);
    NEED(clReleaseProgram, program);
}

const struct scenario scenarios[] = {
    {"results", "a launch's results, bit for bit", results},
    {"queries", "queries of a program, its log, its kernels and their arguments", queries},
    {"options", "one source with two sets of options", options},
    {"header", "a header that is edited between two builds", edited_header},
    {"link", "compile and link as OpenCL C 2.0, and uneven work-groups", compile_and_link},
    {"long-name", "a kernel with a very long name", long_name},
    {"binary", "a binary that the application takes and loads", binary},
    {"rebuild", "a program that is built again with other options", rebuild},
    {"callback", "a build with a callback", callback},
    {"failure", "a build that fails", failing_build},
    {"recycling", "recycled kernels, with unset arguments and local memory", recycling},
    {"buffers", "recycled buffers, released in flight and used on a later queue", buffers},
    {0},
};

const struct scenario *scenarios_find(const char *name)
{
    g_autofree char *plain = g_strdelimit(g_strstrip(g_ascii_strdown(name, -1)), " _", '-');
    const struct scenario *scenario = scenarios;
    while (scenario->name && strcmp(scenario->name, plain) != 0)
        scenario++;
    return scenario->name ? scenario : NULL;
}
