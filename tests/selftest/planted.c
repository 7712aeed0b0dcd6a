/* An ICD that hands out the fake driver's platform, after it has put faults into that driver's table.
 * PLANTED_IN is the fake driver's path, and PLANTED lists the faults:
 *
 * wrong-binary        a program from a binary computes other values
 * wrong-machine-code  the same, but only from machine code
 * wrong-ptx           the same, but only from PTX
 * crashing-query      asking for the size of a binary aborts
 * hanging-load        loading a binary never returns
 * frozen-numbers      once a kernel has been launched, setting a number does nothing
 * restless            every process computes other values
 * crashing-link       every link aborts
 * first-load-wrong    as wrong-binary, but only in the process that creates the file PLANTED_ONCE
 * hanging-build       a build starts a detached process, which creates PLANTED_ONCE; both hang */
#include "driver/opencl.h"
#include "tests/fake-driver/code.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *fake_library;
static cl_icd_dispatch fake;

/* The scenarios have one thread, and use one program and one kernel at a time. */
static cl_program spoilt;
static cl_kernel launched;
static bool output_is_spoilt;

static bool planted(const char *fault)
{
    const char *faults = getenv("PLANTED");
    return faults && strstr(faults, fault);
}

static bool is_first(void)
{
    const char *path = getenv("PLANTED_ONCE");
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
    return fd >= 0 && close(fd) == 0;
}

static void hang(void)
{
    sleep(600);
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status)
{
    spoilt = NULL;
    return fake.clCreateProgramWithSource(context, count, strings, lengths, status);
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    if (planted("hanging-load"))
        hang();
    cl_program program =
        fake.clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    bool machine_code = program && memcmp(binaries[0], MACHINE_CODE_MAGIC, sizeof MACHINE_CODE_MAGIC) == 0;
    if (planted("wrong-binary") || (planted("wrong-ptx") && !machine_code) ||
        (planted("wrong-machine-code") && machine_code) || (planted("first-load-wrong") && is_first()))
        spoilt = program;
    return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    driver_notify notify, void *user_data)
{
    if (planted("hanging-build")) {
        if (fork() == 0 && setsid() > 0)
            is_first();
        hang();
    }
    return fake.clBuildProgram(program, count, devices, options, notify, user_data);
}

static cl_program link_objects(cl_context context, cl_uint count, const cl_device_id *devices,
                               const char *options, cl_uint input_count, const cl_program *inputs,
                               driver_notify notify, void *user_data, cl_int *status)
{
    if (planted("crashing-link"))
        abort();
    return fake.clLinkProgram(context, count, devices, options, input_count, inputs, notify, user_data,
                              status);
}

static cl_int get_program_info(cl_program program, cl_program_info name, size_t size, void *value,
                               size_t *size_out)
{
    if (planted("crashing-query") && name == CL_PROGRAM_BINARY_SIZES) {
        fputs("planted: \033[31mout of order \xff\n", stderr);
        abort();
    }
    return fake.clGetProgramInfo(program, name, size, value, size_out);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    cl_kernel kernel = fake.clCreateKernel(program, name, status);
    launched = kernel == launched ? NULL : launched;
    return kernel;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    bool frozen = planted("frozen-numbers") && kernel == launched && size == sizeof(cl_uint);
    return frozen ? CL_SUCCESS : fake.clSetKernelArg(kernel, index, size, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits,
                     cl_event *event)
{
    cl_program program = NULL;
    fake.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    output_is_spoilt = program == spoilt;
    cl_int status =
        fake.clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local, wait_count, waits, event);
    launched = status == CL_SUCCESS ? kernel : launched;
    return status;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                          void *host, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_int status =
        fake.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, wait_count, waits, event);
    /* The last value, which only the checksum covers. */
    cl_uint *last = (cl_uint *)((char *)host + size) - 1;
    *last ^= planted("restless") ? (cl_uint)getpid() : output_is_spoilt;
    return status;
}

static void plant(void)
{
    cl_platform_id platform;
    fake_library = dlopen(getenv("PLANTED_IN"), RTLD_NOW | RTLD_LOCAL);
    if (!fake_library)
        abort();
    ((clIcdGetPlatformIDsKHR_fn)dlsym(fake_library, "clIcdGetPlatformIDsKHR"))(1, &platform, NULL);
    cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
    fake = *table;
    table->clCreateProgramWithSource = create_with_source;
    table->clCreateProgramWithBinary = create_with_binary;
    table->clBuildProgram = build;
    table->clLinkProgram = link_objects;
    table->clGetProgramInfo = get_program_info;
    table->clCreateKernel = create_kernel;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueReadBuffer = read_buffer;
}

static const cl_icd_dispatch *driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, plant);
    return &fake;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return driver()->clGetExtensionFunctionAddress(name);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id *platforms, cl_uint *count)
{
    clIcdGetPlatformIDsKHR_fn list = clGetExtensionFunctionAddress("clIcdGetPlatformIDsKHR");
    return list(capacity, platforms, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                         size_t *size_out)
{
    return driver()->clGetPlatformInfo(platform, name, size, value, size_out);
}
