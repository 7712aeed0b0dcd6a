/* NVIDIA's driver compiles kernels of its own when a context is created, unless its own cache has them. Their
 * files are carried by an entry that has no recipe, and whose key is that of the device and its driver.
 *
 * Only a process that finds the driver's cache empty does anything. */
#pragma once

#include "driver/opencl.h"
#include "driver/quirks.h"

struct start_up {
    const struct quirks *quirks; /* NULL if there is nothing to save */
    struct buffer manifest;
};

/* Before a context is created, with this first device or with NULL for a type: puts the files back. */
struct start_up start_up_begin(const cl_icd_dispatch *next, const cl_context_properties *properties,
                               cl_device_id device);
/* Afterwards: stores the files if there was no entry. */
void start_up_end(struct start_up *start_up);
