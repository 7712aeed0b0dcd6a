/* What launches cost on a device, with the driver alone. Times are nanoseconds, per launch. */
#pragma once

#include "tools/calibration/rig.h"

struct launch_cost {
    double wall_ns;        /* the median of several rounds, as is the next */
    double call_ns;        /* inside the calls that enqueue it */
    double thread_cpu_ns;  /* the mean over all rounds, as is the next */
    double process_cpu_ns; /* with the driver's own threads */
};

/* For one way to launch: batched, or with a clFinish after each. */
struct launch_floor {
    struct launch_cost empty;
    /* The kernel's length above which overhead is under a tenth of the whole; 0 if that was not reached. */
    double break_even_ns;
};

struct argument_cost {
    unsigned count;
    double set_once_ns;
    double set_each_time_ns;
};

struct calibration {
    double cpu_ghz;
    double first_launch_ns;
    double kernel_create_ns;
    struct launch_floor batched;
    struct launch_floor synchronised;
    struct argument_cost arguments[RIG_MAX_STEPS];
    unsigned argument_steps;
};

/* Takes a few seconds. */
struct calibration measure_device(const cl_icd_dispatch *cl, cl_device_id device);
