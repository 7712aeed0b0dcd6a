/* The digest of a driver's files: of each library's build ID or, without one, its content, and of the names
 * and contents of the bundled files. What took reading is remembered in the cache folder until a file
 * changes. */
#pragma once

#include "driver/device.h"

device_hasher fingerprint_driver;
