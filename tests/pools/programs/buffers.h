/* What the programs that test recycled buffers share. */
#pragma once

#include "tests/common/programs/app.h"

#include <stdatomic.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Its first work-item dawdles before it reads and writes, so that commands are still pending when the host
 * goes on. It stores `value`, plus the words of `from` if there is such a buffer. */
static const char buffers_source[] =
    "kernel void store(global uint *to, global const uint *from, uint value,\n"
    "                  uint first, uint count, uint delay)\n"
    "{\n"
    "    volatile uint idle = 0;\n"
    "    for (uint i = 0; get_global_id(0) == 0 && i < delay; i++)\n"
    "        idle += i;\n"
    "    for (uint i = get_global_id(0); i < count; i += 64)\n"
    "        to[first + i] = value + (from ? from[first + i] : 0);\n"
    "}\n";

struct store {
    cl_mem to, from;
    cl_uint value, first, count, delay;
};

static inline cl_int buffers_launch(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                                    const cl_event *waits, cl_event *event)
{
    const size_t items = 64;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, wait_count,
                                  wait_count ? waits : NULL, event);
}

static inline cl_kernel buffers_set(cl_kernel kernel, struct store store)
{
    const cl_uint numbers[] = {store.value, store.first, store.count, store.delay};
    CHECK(clSetKernelArg(kernel, 0, sizeof store.to, &store.to));
    CHECK(clSetKernelArg(kernel, 1, sizeof store.from, &store.from));
    for (cl_uint i = 0; i < COUNT_OF(numbers); i++)
        CHECK(clSetKernelArg(kernel, 2 + i, sizeof *numbers, &numbers[i]));
    return kernel;
}

static inline cl_uint buffers_references(cl_mem buffer)
{
    cl_uint count;
    CHECK(clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static inline void CL_CALLBACK buffers_note_death(cl_mem buffer, void *flag)
{
    *(atomic_bool *)flag = true;
}

/* Drivers let go of a command's buffers a moment after it has completed. */
static inline bool buffers_await(const atomic_bool *flag)
{
    static atomic_int patience_ms = 10000; /* for the whole run */
    while (!*flag && patience_ms-- > 0)
        usleep(1000);
    return *flag;
}
