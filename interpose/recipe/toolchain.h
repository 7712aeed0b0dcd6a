/* The part of a key that does not depend on the program: the devices, the driver's files, and the variables
 * that steer its compiler. */
#pragma once

#include "recipe/targets.h"

/* Appends those fields to a manifest, and gives the driver. Returns the reason, if there is one, why they
 * cannot all be known, and names the file or variable behind it. */
enum reason toolchain_describe(struct buffer *manifest, const struct targets *targets,
                               const struct device_driver **driver, char detail[DRIVER_DETAIL_SIZE]);

/* Whether there is no entry anywhere, so that a build is a miss whatever its key. */
bool toolchain_cannot_hit(void);
/* Such a build need not wait while a large driver's files are read. This may start reading them and set
 * `targets->draft`. Keys are then drafts, which lack the driver's digest: store nothing under one. */
void toolchain_begin_draft(struct targets *targets);
/* Waits until the files have been read. Keys are whole again. */
void toolchain_end_draft(struct targets *targets);
