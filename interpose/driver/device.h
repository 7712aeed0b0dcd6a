/* What a device is, as far as compiled code cares: the same on every machine that has its like. */
#pragma once

#include "driver/libraries.h"
#include "driver/opencl.h"

struct device {
    const struct quirks *quirks;
    char name[128];
    char driver_version[64];
    struct digest properties;
    bool before_1_2; /* its driver may have no entry for newer functions */
};

struct device_driver {
    struct digest digest;
    const char *path;
};

/* The device that a sub-device was cut from, or the device itself. */
cl_device_id device_root(const cl_icd_dispatch *next, cl_device_id device);
/* Describes a valid device's root. The answer lives for ever; NULL without memory. */
const struct device *device_describe(const cl_icd_dispatch *next, cl_device_id device);
/* Identifies the files of its driver, once. NULL if they cannot be told. */
const struct device_driver *device_driver(const struct device *device, libraries_hasher *hash);
