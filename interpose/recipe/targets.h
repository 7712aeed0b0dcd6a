/* The devices of one build. Like devices are one kind, and share a binary and its answers. */
#pragma once

#include "base/reasons.h"
#include "driver/device.h"
#include "recipe/backend.h"

#define TARGETS_MAX 32

struct targets {
    const cl_icd_dispatch *next;
    cl_context context;
    const struct quirks *quirks;
    const struct backend *backend;
    cl_uint count;
    cl_uint kind_count;
    cl_device_id devices[TARGETS_MAX]; /* in the program's order */
    uint8_t kinds[TARGETS_MAX];
    cl_device_id other; /* one of the program's devices that is left out, or NULL */
    bool has_sub_device;
    /* Stands for the driver while its files are read. See toolchain_begin_draft. */
    struct device_driver *draft;
};

/* Takes `count` and `chosen` as a build call does, for a program or, with NULL, for a link in the context.
 * Returns the reason not to cache, if there is one. */
enum reason targets_choose(struct targets *targets, const cl_icd_dispatch *next, cl_context context,
                           cl_program program, cl_uint count, const cl_device_id *chosen);
/* The index of the first device of a kind. */
cl_uint targets_first_of(const struct targets *targets, cl_uint kind);
const struct device *targets_describe(const struct targets *targets, cl_uint kind);
/* The kind of one of the devices, or -1. The handle is only compared, so it may be invalid. */
int targets_kind_of(const struct targets *targets, cl_device_id device);
/* The same for a valid device, which may also be a part or the whole of one of them. */
int targets_kind_like(const struct targets *targets, cl_device_id device);
/* Whether a valid device is one that the program was not built for, however like the others it is. */
bool targets_leave_out(const struct targets *targets, cl_program program, cl_device_id device);
/* Whether they are all of the context's devices. */
bool targets_fill_context(const struct targets *targets);
bool targets_equal(const struct targets *a, const struct targets *b);
