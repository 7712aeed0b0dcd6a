/* What two requests for a buffer must have in common, if one's buffer is to serve the other. */
#pragma once

#include "driver/opencl.h"

#include <stdint.h>

/* A buffer's answer to CL_MEM_PROPERTIES depends on how it was asked for. */
enum buffer_call {
    BUFFER_PLAIN_CALL,
    BUFFER_NULL_PROPERTIES,
    BUFFER_EMPTY_PROPERTIES,
    BUFFER_WITH_PROPERTIES,
};

/* It has no padding, so it is compared and hashed as bytes. */
struct buffer_kind {
    cl_context context;
    cl_mem_flags flags;
    uint64_t size;
    uint64_t call; /* an enum buffer_call */
};
