/* Extension functions go straight to the driver, past every door. Those that take a kernel or a program get
 * wrappers here; one that we do not know switches off what it could upset. */
#pragma once

#include "driver/opencl.h"

/* What to give the application in place of `real`, which may be NULL. `next` is a door's. */
void *extensions_wrap(const cl_icd_dispatch *next, const char *name, void *real);
