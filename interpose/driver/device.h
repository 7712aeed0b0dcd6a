/* What a device is, as far as compiled code cares: the same on every machine that has its like. */
#pragma once

#include "driver/libraries.h"
#include "driver/opencl.h"

struct device {
    const struct quirks *quirks;
    char name[128];
    char driver_version[64];
    unsigned driver_major; /* the number that its version begins with, or 0 */
    struct digest properties;
    bool before_1_2; /* its driver may have no entry for newer functions */
};

struct device_driver {
    struct digest digest;
    const char *path;
    struct libraries files;
};

/* Gives the digest of a driver's files. It may remember it, as a compiler can weigh 300 MB. */
typedef bool device_hasher(const struct libraries *files, struct digest *digest);

/* The device that a sub-device was cut from, or the device itself. */
cl_device_id device_root(const cl_icd_dispatch *next, cl_device_id device);
/* Describes a valid device's root. The answer lives for ever; NULL if the driver does not answer or,
 * with errno ENOMEM, without memory. */
const struct device *device_describe(const cl_icd_dispatch *next, cl_device_id device);
/* Lists the files of its driver, as libraries_list does. */
enum reason device_list_files(const struct device *device, struct libraries *files,
                              char detail[DRIVER_DETAIL_SIZE]);
bool device_is_identified(const struct device *device);
/* Identifies the files of its driver, once, or says why they cannot be told. */
enum reason device_driver(const struct device *device, device_hasher *hash,
                          const struct device_driver **driver, char detail[DRIVER_DETAIL_SIZE]);
