/* The content hash of a driver's file, remembered in the cache folder until the file changes. */
#pragma once

#include "driver/libraries.h"

libraries_hasher fingerprint_file;
