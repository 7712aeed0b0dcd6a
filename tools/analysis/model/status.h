/* The names of OpenCL's error codes. */
#pragma once

#include <stdint.h>

/* "unknown status" for a code that OpenCL 3.0 does not have. */
const char *status_name(int32_t status);
