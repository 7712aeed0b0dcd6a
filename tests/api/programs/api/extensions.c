/* Other ways to set an argument or to launch a kernel. */
#include "tests/api/programs/api/scenario.h"

static const char adds[] = "kernel void k(global int *out, int a) { out[0] += a; }\n";

static void *extension(const char *name)
{
    void *function = clGetExtensionFunctionAddressForPlatform(app.platform, name);
    app_check(function ? CL_SUCCESS : CL_INVALID_OPERATION, name);
    return function;
}

static cl_int read_shared(cl_int *shared)
{
    cl_int value;
    CHECK(clEnqueueSVMMemcpy(app.queue, CL_TRUE, &value, shared, sizeof value, 0, NULL, NULL));
    return value;
}

static cl_int *new_shared(void)
{
    cl_int *shared = clSVMAlloc(app.context, CL_MEM_READ_WRITE, 256, 0), zero = 0;
    CHECK(clEnqueueSVMMemcpy(app.queue, CL_TRUE, shared, &zero, sizeof zero, 0, NULL, NULL));
    return shared;
}

static void svm(void)
{
    cl_program program = app_build(&app, adds, NULL);
    for (int round = 1; round <= 3; round++) {
        cl_int *shared = new_shared();
        cl_kernel kernel = app_kernel(program, "k");
        CHECK(step_set_int(kernel, 1, round));
        SHOW(step_launch(app.queue, kernel));
        SHOW(clSetKernelArgSVMPointer(kernel, 2, shared));
        SHOW(clSetKernelArgSVMPointer(kernel, 0, shared));
        SHOW(step_launch(app.queue, kernel));
        SHOW(read_shared(shared));
        CHECK(clReleaseKernel(kernel));
        /* The next owner gives a buffer where this one gave a pointer. */
        kernel = app_kernel(program, "k");
        CHECK(step_set_int(kernel, 1, 10 * round));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
        clSVMFree(app.context, shared);
    }
    CHECK(clReleaseProgram(program));
}

/* The next owner must not inherit a list of pointers that have been freed. */
static void exec_info(void)
{
    cl_program program = app_build(&app, adds, NULL);
    for (int round = 0; round < 4; round++) {
        cl_kernel kernel = app_kernel(program, "k");
        cl_int *shared = round == 1 ? new_shared() : NULL;
        if (shared)
            SHOW(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
        CHECK(step_set_int(kernel, 1, round));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
        if (shared)
            clSVMFree(app.context, shared);
    }
    CHECK(clReleaseProgram(program));
}

static void usm(void)
{
    clSharedMemAllocINTEL_fn allocate = extension("clSharedMemAllocINTEL");
    clMemBlockingFreeINTEL_fn release = extension("clMemBlockingFreeINTEL");
    clSetKernelArgMemPointerINTEL_fn set_pointer = extension("clSetKernelArgMemPointerINTEL");
    cl_program program = app_build(&app, adds, NULL);
    for (int round = 1; round <= 3; round++) {
        cl_int status, *shared = allocate(app.context, app.device, NULL, 256, 0, &status);
        app_check(status, "clSharedMemAllocINTEL");
        *shared = 100;
        cl_kernel kernel = app_kernel(program, "k");
        CHECK(step_set_int(kernel, 1, round));
        SHOW(step_launch(app.queue, kernel));
        SHOW(set_pointer(kernel, 0, shared));
        SHOW(step_launch(app.queue, kernel));
        CHECK(clFinish(app.queue));
        SHOW(*shared);
        CHECK(clReleaseKernel(kernel));
        CHECK(release(app.context, shared));
    }
    CHECK(clReleaseProgram(program));
}

static cl_int record(cl_command_buffer_khr commands, cl_kernel kernel)
{
    clCommandNDRangeKernelKHR_fn command = extension("clCommandNDRangeKernelKHR");
    size_t one = 1;
    return command(commands, NULL, NULL, kernel, 1, NULL, &one, &one, 0, NULL, NULL, NULL);
}

/* A recorded launch keeps its arguments, whatever the kernel's next owner sets. */
static void command_buffers(void)
{
    clCreateCommandBufferKHR_fn create = extension("clCreateCommandBufferKHR");
    clFinalizeCommandBufferKHR_fn finalize = extension("clFinalizeCommandBufferKHR");
    clEnqueueCommandBufferKHR_fn enqueue = extension("clEnqueueCommandBufferKHR");
    clReleaseCommandBufferKHR_fn release = extension("clReleaseCommandBufferKHR");
    cl_program program = app_build(&app, adds, NULL);
    cl_mem out = step_output(app.context);
    cl_int status;
    cl_command_buffer_khr commands = create(1, &app.queue, NULL, &status);
    app_check(status, "clCreateCommandBufferKHR");
    for (int amount = 1; amount <= 100; amount *= 10) {
        cl_kernel kernel = app_kernel(program, "k");
        CHECK(step_set_int(kernel, 1, 5000));
        SHOW(step_run_kernel(app.queue, kernel));
        CHECK(clReleaseKernel(kernel));
        kernel = app_kernel(program, "k");
        CHECK(step_set_buffer(kernel, 0, out));
        if (step_harsh())
            SHOW(record(commands, kernel));
        CHECK(step_set_int(kernel, 1, amount));
        SHOW(record(commands, kernel));
        CHECK(clReleaseKernel(kernel));
    }
    CHECK(finalize(commands));
    SHOW(step_run(program));
    SHOW(enqueue(0, NULL, commands, 0, NULL, NULL));
    CHECK(clFinish(app.queue));
    SHOW(step_read(app.queue, out, 0));
    CHECK(release(commands));
    CHECK(clReleaseMemObject(out));
    CHECK(clReleaseProgram(program));
}

static void suggested_local_size(void)
{
    clGetKernelSuggestedLocalWorkSizeKHR_fn suggest = extension("clGetKernelSuggestedLocalWorkSizeKHR");
    cl_program program = app_build(&app, adds, NULL);
    for (int round = 0; round < 2; round++) {
        cl_kernel kernel = app_kernel(program, "k");
        size_t global = 64, local = 0;
        SHOW(suggest(app.queue, kernel, 1, NULL, &global, &local));
        cl_mem out = step_output(app.context);
        CHECK(step_set_buffer(kernel, 0, out));
        CHECK(step_set_int(kernel, 1, round));
        SHOW(suggest(app.queue, kernel, 1, NULL, &global, &local));
        SHOW(local);
        CHECK(clReleaseKernel(kernel));
        CHECK(clReleaseMemObject(out));
    }
    CHECK(clReleaseProgram(program));
}

/* Applications test for an extension by asking for its functions. */
static void extension_addresses(void)
{
    const char *const names[] = {"clSetKernelArgMemPointerINTEL",
                                 "clCommandNDRangeKernelKHR",
                                 "clCreateProgramWithILKHR",
                                 "clGetKernelSuggestedLocalWorkSizeKHR",
                                 "clSetKernelArgDevicePointerEXT",
                                 "clSetKernelArgSVMPointerARM",
                                 "clCreateCommandQueueWithPropertiesKHR",
                                 "clNoSuchFunctionKHR",
                                 ""};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        printf("%s: %d %d\n", names[i],
               clGetExtensionFunctionAddressForPlatform(app.platform, names[i]) != NULL,
               clGetExtensionFunctionAddress(names[i]) != NULL);
}

const struct scenario extension_scenarios[] = {
    {"svm", svm},
    {"exec_info", exec_info},
    {"usm", usm},
    {"command_buffers", command_buffers},
    {"suggested_local_size", suggested_local_size},
    {"extension_addresses", extension_addresses},
    {0},
};
