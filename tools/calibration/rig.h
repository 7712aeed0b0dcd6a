/* A device with the kernels that calibration launches. Any OpenCL error ends the command with a message. */
#pragma once

#include "tools/common/opencl.h"

/* The kernels with arguments take 1, 4, 16 and 64 buffers, as far as the device allows. */
#define RIG_MAX_STEPS 4

struct rig {
    const cl_icd_dispatch *cl;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_mem buffer;
    cl_kernel empty;
    cl_kernel spin;
    cl_kernel taking[RIG_MAX_STEPS];
    unsigned argument_counts[RIG_MAX_STEPS];
    unsigned steps;
};

void rig_open(struct rig *rig, const cl_icd_dispatch *cl, cl_device_id device);
void rig_close(struct rig *rig);

/* Sets the first `arguments` arguments to the buffer, and launches one work-item. */
void rig_launch(const struct rig *rig, cl_kernel kernel, unsigned arguments);
void rig_finish(const struct rig *rig);
/* The spin kernel's running time is in proportion to `turns`. */
void rig_set_spin(const struct rig *rig, cl_uint turns);
void rig_create_and_release_kernel(const struct rig *rig);
