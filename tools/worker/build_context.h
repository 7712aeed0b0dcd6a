/* Where recipes are built again: a context on the devices that an entry was made for. */
#pragma once

#include "recipe/targets.h"
#include "store/fields.h"
#include "tools/common/opencl.h"

struct build_context {
    const cl_icd_dispatch *cl;
    cl_uint device_count;
    cl_device_id devices[OPENCL_MAX_DEVICES];
    struct targets targets; /* without a context until build_context_choose */
};

/* Opens one driver's library directly, with no loader, layer or shim in between. */
bool build_context_open_driver(struct build_context *context, const char *path);
/* Sets the targets to these devices, in a context that is kept while they stay the same. */
bool build_context_choose(struct build_context *context, cl_uint count, const cl_device_id *devices);
/* Chooses one device like each of a manifest's: with the same properties, or else only the same name. */
bool build_context_choose_like(struct build_context *context, struct span manifest, bool by_name);
/* Sets the variables whose values a manifest holds. Call it before a driver is opened. */
void build_context_set_variables(struct span manifest);
/* Moves to a directory, or to the root if it is gone; a recipe without relative headers builds anywhere. */
void build_context_enter(struct span directory);
