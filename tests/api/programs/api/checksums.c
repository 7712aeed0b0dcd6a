/* Results bit for bit, from kernels that use each feature which a binary or machine code could get wrong. */
#include "tests/api/programs/api/scenario.h"

#include <inttypes.h>

#define ITEMS 256
#define SIDE 16

/* Every kernel takes the same arguments, and runs as ITEMS work-items in groups of 64, from offset 64. */
static const char prelude[] =
    "#define KERNEL(name) kernel void name(global uint *out, global const float *in, constant int *table, "
    "\\\n"
    "    local int *scratch, read_only image2d_t picture, write_only image2d_t canvas)\n"
    "#define I ((int)(get_global_id(0) - get_global_offset(0)))\n"
    "constant int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};\n"
    "constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;\n";

static const struct {
    const char *name;
    const char *source;
} features[] = {
    {"math",
     "KERNEL(math) {\n"
     "    float x = in[I], y = in[255 - I];\n"
     "    out[I] = as_uint(sin(x) * exp(y) + sqrt(fabs(x)) / (y + 3.0f)) ^ as_uint(x * y + 0.1f) << 1 ^\n"
     "             as_uint(pow(fabs(x) + 1.0f, y)) << 2 ^ as_uint(native_recip(x + 5.0f)) << 3;\n"
     "}\n"},
    {"denormals", "KERNEL(denormals) { out[I] = as_uint(in[I] * 1e-20f * (in[255 - I] * 1e-20f)); }\n"},
    {"registers",
     "KERNEL(registers) {\n"
     "    float r[48];\n"
     "    for (int i = 0; i < 48; i++) r[i] = in[(I + i) % 256];\n"
     "    for (int i = 0; i < 96; i++) r[i % 48] = r[(i + 7) % 48] * 0.5f + r[(i + 29) % 48] * 0.25f;\n"
     "    for (int i = 0; i < 48; i++) out[I] = out[I] * 31 + as_uint(r[i]);\n"
     "}\n"},
    {"doubles", "KERNEL(doubles) {\n"
                "#ifdef cl_khr_fp64\n"
                "    double x = in[I];\n"
                "    ulong bits = as_ulong(x * x / 3.0 + sqrt(fabs(x)) + log(x + 4.0));\n"
                "    out[I] = bits ^ bits >> 32;\n"
                "#endif\n"
                "}\n"},
    {"atomics", "KERNEL(atomics) {\n"
                "    if (get_local_id(0) == 0) scratch[0] = 0;\n"
                "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                "    atomic_add(scratch, I);\n"
                "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                "    atomic_add(&out[I % 4], scratch[0]);\n"
                "    atomic_max(&out[4], as_uint(in[I]));\n"
                "    atomic_xor(&out[5], I * 2654435761u);\n"
                "}\n"},
    {"offsets",
     "KERNEL(offsets) {\n"
     "    out[I] = get_global_id(0) + (get_global_offset(0) << 9) + (get_group_id(0) << 16) +\n"
     "             (get_num_groups(0) << 20) + (get_work_dim() << 24) + (get_local_size(0) << 25);\n"
     "}\n"},
    {"memories", "KERNEL(memories) {\n"
                 "    local int tile[65];\n"
                 "    int i = get_local_id(0);\n"
                 "    tile[i] = primes[I % 8] * table[I];\n"
                 "    scratch[i] = I;\n"
                 "    barrier(CLK_LOCAL_MEM_FENCE);\n"
                 "    out[I] = tile[63 - i] + scratch[(i + 1) % 64];\n"
                 "}\n"},
    {"images", "KERNEL(images) {\n"
               "    float4 colour = read_imagef(picture, smooth, (float2)(in[I], in[255 - I]));\n"
               "    write_imagef(canvas, (int2)(I % 16, I / 16), colour.wzyx * 0.5f);\n"
               "    out[I] = as_uint(colour.x) + get_image_width(picture);\n"
               "}\n"},
    {"printing",
     "KERNEL(printing) {\n"
     "    if (I == 3) printf(\"from the kernel: %d %s %.4f %#x\\n\", I, \"text\", in[I], table[I]);\n"
     "}\n"},
};

/* FNV-1a. */
static uint64_t checksum(const void *data, size_t size)
{
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return sum;
}

static void print_limits(cl_kernel kernel)
{
    size_t group;
    cl_ulong local, private;
    CHECK(
        clGetKernelWorkGroupInfo(kernel, app.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof group, &group, NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, app.device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL));
    CHECK(clGetKernelWorkGroupInfo(kernel, app.device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof private, &private,
                                   NULL));
    printf("group %zu, local %" PRIu64 ", private %" PRIu64 "\n", group, (uint64_t)local, (uint64_t) private);
}

static void run_one(cl_program program, const char *name, float *numbers)
{
    static float blank[4 * ITEMS], results[4 * ITEMS];
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_mem_flags copy = CL_MEM_COPY_HOST_PTR;
    cl_mem memories[] = {
        clCreateBuffer(app.context, copy, ITEMS * sizeof(cl_uint), blank, NULL),
        clCreateBuffer(app.context, copy, ITEMS * sizeof(float), numbers, NULL),
        clCreateBuffer(app.context, copy, ITEMS * sizeof(cl_int), numbers + ITEMS, NULL),
        NULL,
        clCreateImage2D(app.context, copy | CL_MEM_READ_ONLY, &format, SIDE, SIDE, 0, numbers, NULL),
        clCreateImage2D(app.context, copy | CL_MEM_WRITE_ONLY, &format, SIDE, SIDE, 0, blank, NULL),
    };
    cl_kernel kernel = app_kernel(program, name);
    printf("%s: ", name);
    print_limits(kernel);
    for (cl_uint i = 0; i < COUNT_OF(memories); i++)
        CHECK(memories[i] ? step_set_buffer(kernel, i, memories[i]) : clSetKernelArg(kernel, i, 256, NULL));
    printf("%s, arguments set: ", name);
    print_limits(kernel);
    size_t offset = 64, global = ITEMS, local = 64;
    CHECK(clEnqueueNDRangeKernel(app.queue, kernel, 1, &offset, &global, &local, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
    CHECK(clEnqueueReadBuffer(app.queue, memories[0], CL_TRUE, 0, ITEMS * sizeof(cl_uint), results, 0, NULL,
                              NULL));
    printf("%s: buffer %016" PRIx64, name, checksum(results, ITEMS * sizeof(cl_uint)));
    CHECK(clEnqueueReadImage(app.queue, memories[5], CL_TRUE, (size_t[]){0, 0, 0}, (size_t[]){SIDE, SIDE, 1},
                             0, 0, results, 0, NULL, NULL));
    printf(", image %016" PRIx64 "\n", checksum(results, sizeof results));
    CHECK(clReleaseKernel(kernel));
    for (size_t i = 0; i < COUNT_OF(memories); i++)
        CHECK(memories[i] ? clReleaseMemObject(memories[i]) : CL_SUCCESS);
}

static bool is_chosen(const char *name)
{
    bool chosen = !scenario_arguments[0] || !scenario_arguments[1];
    for (size_t i = 1; !chosen && scenario_arguments[i]; i++)
        chosen = strcmp(scenario_arguments[i], name) == 0;
    return chosen;
}

/* Arguments: the options, if any, and then the program's kernels, if not all. */
static void checksums(void)
{
    static float numbers[4 * ITEMS];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = (float)(i * 7919 % 1009) / 257.0f - 2.0f;
    char source[8192];
    char *end = stpcpy(source, prelude);
    for (size_t i = 0; i < COUNT_OF(features); i++)
        end = stpcpy(end, is_chosen(features[i].name) ? features[i].source : "");
    cl_program program = app_build(&app, source, scenario_arguments[0]);
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        if (is_chosen(features[i].name))
            run_one(program, features[i].name, numbers);
    }
    CHECK(clReleaseProgram(program));
}

const struct scenario checksum_scenarios[] = {{"checksums", checksums}, {0}};
