#include "tests/api/programs/api/scenario.h"

#include <sys/stat.h>
#include <unistd.h>

bool step_harsh(void)
{
    return scenario_arguments[0] && strcmp(scenario_arguments[0], "harsh") == 0;
}

cl_program step_source(cl_context context, const char *source)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    app_check(status, "clCreateProgramWithSource");
    return program;
}

cl_mem step_output(cl_context context)
{
    cl_int zeros[64] = {0}, status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    app_check(status, "clCreateBuffer");
    return buffer;
}

cl_int step_set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer)
{
    return clSetKernelArg(kernel, index, sizeof buffer, &buffer);
}

cl_int step_set_int(cl_kernel kernel, cl_uint index, cl_int value)
{
    return clSetKernelArg(kernel, index, sizeof value, &value);
}

cl_int step_launch(cl_command_queue queue, cl_kernel kernel)
{
    size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL);
}

cl_int step_read(cl_command_queue queue, cl_mem buffer, size_t index)
{
    cl_int value;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL,
                              NULL));
    return value;
}

cl_int step_run_kernel(cl_command_queue queue, cl_kernel kernel)
{
    cl_context context;
    if (!queue)
        return CL_INVALID_COMMAND_QUEUE;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    cl_mem out = step_output(context);
    CHECK(step_set_buffer(kernel, 0, out));
    cl_int result = step_launch(queue, kernel);
    if (result == CL_SUCCESS)
        result = step_read(queue, out, 0);
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(out));
    return result;
}

/* A driver may hold a kernel for a moment after its launch has finished, and refuses a rebuild meanwhile. */
static void await_sole_ownership(cl_kernel kernel)
{
    cl_uint references = 0;
    for (int i = 0; i < 1000; i++) {
        CHECK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof references, &references, NULL));
        if (references == 1)
            return;
        usleep(1000);
    }
}

cl_int step_run_on(cl_command_queue queue, cl_program program)
{
    cl_int result;
    cl_kernel kernel = clCreateKernel(program, "k", &result);
    if (!kernel)
        return result;
    result = step_run_kernel(queue, kernel);
    await_sole_ownership(kernel);
    CHECK(clReleaseKernel(kernel));
    return result;
}

cl_int step_run(cl_program program)
{
    return step_run_on(app.queue, program);
}

static void check_file(bool worked, const char *path)
{
    if (!worked) {
        perror(path);
        exit(1);
    }
}

void step_write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "w");
    check_file(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
}

char *step_read_file(const char *path, size_t *size)
{
    struct stat about;
    check_file(path && stat(path, &about) == 0, path);
    char *data = calloc(about.st_size + 1, 1);
    FILE *file = fopen(path, "r");
    *size = about.st_size;
    check_file(data && file && fread(data, 1, *size, file) == *size && fclose(file) == 0, path);
    return data;
}

bool step_await(const _Atomic int *flag)
{
    for (int i = 0; i < 5000 && !*flag; i++)
        usleep(1000);
    return *flag;
}
