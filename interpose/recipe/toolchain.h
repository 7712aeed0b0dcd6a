/* The part of a key that does not depend on the program: the devices, the driver's files, and the variables
 * that steer its compiler. */
#pragma once

#include "recipe/targets.h"

/* Appends those fields to a manifest, and gives the driver. Returns the reason, if there is one, why they
 * cannot all be known, and names the file or variable behind it. */
enum reason toolchain_describe(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver, char detail[DRIVER_DETAIL_SIZE]);
