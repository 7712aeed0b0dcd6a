#include "tools/calibration/rig.h"

#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

/* Each turn needs the last one's result, so no compiler can shorten the loop. */
static const char fixed_source[] = "kernel void empty(void) {}\n"
                                   "kernel void spin(global uint *out, uint turns) {\n"
                                   "    uint x = turns;\n"
                                   "    for (uint i = 0; i < turns; i++)\n"
                                   "        x = (x ^ x >> 15) * 2654435761u + i;\n"
                                   "    *out = x;\n"
                                   "}\n";

static void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS)
        exit(cli_fail("%s failed with OpenCL error %d", call, status));
}

static cl_kernel create_kernel(const struct rig *rig, const char *name)
{
    cl_int status;
    cl_kernel kernel = rig->cl->clCreateKernel(rig->program, name, &status);
    check(status, "clCreateKernel");
    return kernel;
}

static void build(struct rig *rig, cl_device_id device)
{
    size_t room = 0;
    rig->cl->clGetDeviceInfo(device, CL_DEVICE_MAX_PARAMETER_SIZE, sizeof room, &room, NULL);
    struct buffer source = {0};
    buffer_printf(&source, "%s", fixed_source);
    for (unsigned count = 1; rig->steps < RIG_MAX_STEPS && count * sizeof(cl_ulong) <= room; count *= 4) {
        rig->argument_counts[rig->steps++] = count;
        buffer_printf(&source, "kernel void taking_%u(", count);
        for (unsigned i = 0; i < count; i++)
            buffer_printf(&source, "%sglobal uint *a%u", i ? ", " : "", i);
        buffer_printf(&source, ") {}\n");
    }
    const char *text = cli_need_memory(source.failed ? NULL : source.data);
    cl_int status;
    rig->program = rig->cl->clCreateProgramWithSource(rig->context, 1, &text, NULL, &status);
    buffer_free(&source);
    check(status, "clCreateProgramWithSource");
    check(rig->cl->clBuildProgram(rig->program, 1, &device, NULL, NULL, NULL), "clBuildProgram");
}

void rig_open(struct rig *rig, const cl_icd_dispatch *cl, cl_device_id device)
{
    cl_int status;
    *rig = (struct rig){.cl = cl};
    rig->context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    rig->queue = cl->clCreateCommandQueue(rig->context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    rig->buffer = cl->clCreateBuffer(rig->context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, &status);
    check(status, "clCreateBuffer");
    build(rig, device);
    rig->empty = create_kernel(rig, "empty");
    rig->spin = create_kernel(rig, "spin");
    check(cl->clSetKernelArg(rig->spin, 0, sizeof rig->buffer, &rig->buffer), "clSetKernelArg");
    for (unsigned i = 0; i < rig->steps; i++) {
        char name[32];
        snprintf(name, sizeof name, "taking_%u", rig->argument_counts[i]);
        rig->taking[i] = create_kernel(rig, name);
    }
}

void rig_close(struct rig *rig)
{
    const cl_icd_dispatch *cl = rig->cl;
    for (unsigned i = 0; i < rig->steps; i++)
        cl->clReleaseKernel(rig->taking[i]);
    cl->clReleaseKernel(rig->spin);
    cl->clReleaseKernel(rig->empty);
    cl->clReleaseProgram(rig->program);
    cl->clReleaseMemObject(rig->buffer);
    cl->clReleaseCommandQueue(rig->queue);
    cl->clReleaseContext(rig->context);
}

void rig_launch(const struct rig *rig, cl_kernel kernel, unsigned arguments)
{
    const size_t one = 1;
    for (unsigned i = 0; i < arguments; i++)
        check(rig->cl->clSetKernelArg(kernel, i, sizeof rig->buffer, &rig->buffer), "clSetKernelArg");
    check(rig->cl->clEnqueueNDRangeKernel(rig->queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
}

void rig_finish(const struct rig *rig)
{
    check(rig->cl->clFinish(rig->queue), "clFinish");
}

void rig_set_spin(const struct rig *rig, cl_uint turns)
{
    check(rig->cl->clSetKernelArg(rig->spin, 1, sizeof turns, &turns), "clSetKernelArg");
}

void rig_create_and_release_kernel(const struct rig *rig)
{
    check(rig->cl->clReleaseKernel(create_kernel(rig, "empty")), "clReleaseKernel");
}
