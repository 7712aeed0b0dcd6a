/* Turns NVIDIA's PTX into machine code with the driver's own JIT, so that loading it compiles nothing.
 *
 * That clCreateProgramWithBinary takes machine code is undocumented. So it is added only where no option
 * steers the PTX compiler and the loaded result is proved to have the same kernels; the PTX stays beside it.
 */
#pragma once

#include "recipe/targets.h"

/* False if any GPU is in an exclusive compute mode, or CUDA is not there. */
bool native_devices_are_shared(void);
/* Adds RECORD_NATIVE where it can, and RECORD_TRIED, to an entry, which then needs sealing. False,
 * with nothing added, after a failure that may pass, such as a full GPU. */
bool native_add(struct buffer *entry, const struct targets *targets);
