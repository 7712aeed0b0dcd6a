/* The digest of a driver's files: of each library's build ID or, without one, its content, and of the names
 * and contents of the bundled files. What took reading is remembered in the cache folder until a file
 * changes. */
#pragma once

#include "driver/device.h"

device_hasher fingerprint_driver;

/* Starts a thread that reads a device's driver and leaves the notes, if there is enough to read for that to
 * pay; otherwise NULL. The result stands for the driver until then, with a digest of zero. */
struct device_driver *fingerprint_begin(const struct device *device);
/* Waits for the thread, and frees the draft. */
void fingerprint_end(struct device_driver *draft);
