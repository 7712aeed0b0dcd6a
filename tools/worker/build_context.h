/* Where recipes are built again: a context on the devices that an entry was made for. */
#pragma once

#include "recipe/targets.h"
#include "store/fields.h"
#include "tools/common/opencl.h"

struct site {
    const cl_icd_dispatch *cl;
    cl_uint device_count;
    cl_device_id devices[OPENCL_MAX_DEVICES];
    struct targets targets; /* without a context until site_choose */
};

/* Opens one driver's library directly, with no loader, layer or shim in between. */
bool site_open_driver(struct site *site, const char *path);
/* Sets the targets to these devices, in a context that is kept while they stay the same. */
bool site_choose(struct site *site, cl_uint count, const cl_device_id *devices);
/* Chooses one device like each of a manifest's: with the same properties, or else only the same name. */
bool site_choose_like(struct site *site, struct span manifest, bool by_name);
/* Sets the variables whose values a manifest holds. Call it before a driver is opened. */
void site_set_variables(struct span manifest);
/* Moves to a directory, or to the root if it is gone; a recipe without relative headers builds anywhere. */
void site_enter(struct span directory);
