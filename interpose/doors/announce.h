/* Tells OpenCL loaders, through OPENCL_LAYERS, to load this library as a layer. */
#pragma once

#include <stdbool.h>

/* Appends this library to the variable, if it is preloaded and this is the first call. Returns whether so. */
bool announce_layer(void);
/* Restores the variable after a loader has read it. ocl-icd cuts it at each colon, in place, which would hide
 * layers from child processes and other loaders. */
void announce_mend(void);
