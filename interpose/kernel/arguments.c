#include "kernel/arguments.h"

#include "base/clock.h"
#include "base/digest.h"
#include "driver/quirks.h"
#include "kernel/record.h"
#include "trace/front.h"

/* Reading the clock costs more than most drivers' clSetKernelArg. A prime, so that every argument has turns.
 */
#define TIME_ONE_IN 61

static inline void note(struct kernel *kernel, cl_uint index, size_t size, const void *value)
{
    struct argument *argument = &kernel->arguments[index];
    argument->use = kernel->use;
    argument->use_with_value = value ? kernel->use : 0;
    argument->size = size;
}

static void note_traced(struct kernel *kernel, cl_uint index, size_t size, const void *value)
{
    struct argument *argument = &kernel->arguments[index];
    uint64_t digest = !value                  ? size
                      : size == sizeof digest ? record_load(value, sizeof digest)
                                              : digest_short(value, size);
    kernel->traced.set++;
    kernel->traced.unchanged += argument->use == kernel->use && argument->value == digest;
    kernel->traced.bytes += value ? size : 0;
    kernel->traced.ns += kernel->ns_per_set;
    argument->value = digest;
    note(kernel, index, size, value);
}

/* A driver that we do not know may keep part of what it refused. */
static void note_refusal(struct kernel *kernel)
{
    if (!kernel->quirks->checks_arguments)
        kernel->never_parks = true;
}

/* Falls at once and rises slowly: a sample is far more often too high, from a cold cache or a preemption. */
static void learn_cost(struct kernel *kernel, int64_t sample)
{
    int64_t known = kernel->ns_per_set, ceiling = known ? known + known / 4 + 1 : INT32_MAX;
    sample = sample < 1 ? 1 : sample;
    kernel->ns_per_set = (uint32_t)(sample < known     ? (sample + known / 4) * 4 / 5 + 1
                                    : sample < ceiling ? sample
                                                       : ceiling);
}

__attribute__((noinline)) static cl_int set_traced(const cl_icd_dispatch *next, struct kernel *kernel,
                                                   cl_uint index, size_t size, const void *value)
{
    uint32_t turn = kernel->traced_sets++;
    bool timed = turn < 4 || turn % TIME_ONE_IN == 0;
    uint64_t before = timed ? clock_now() : 0;
    cl_int status = next->clSetKernelArg(kernel->handle, index, size, value);
    if (timed) {
        uint64_t after = clock_now(), clock_cost = clock_now() - after;
        learn_cost(kernel, (int64_t)(after - before - clock_cost));
    }
    if (status == CL_SUCCESS)
        note_traced(kernel, index, size, value);
    else
        note_refusal(kernel);
    return status;
}

cl_int arguments_set(const cl_icd_dispatch *next, cl_kernel handle, cl_uint index, size_t size,
                     const void *value)
{
    struct kernel *kernel = record_find(handle);
    if (!kernel || index >= kernel->argument_count)
        return next->clSetKernelArg(handle, index, size, value);
    if (trace_wants(TRACE_EVENT_LAUNCH))
        return set_traced(next, kernel, index, size, value);
    cl_int status = next->clSetKernelArg(handle, index, size, value);
    if (status == CL_SUCCESS)
        note(kernel, index, size, value);
    else
        note_refusal(kernel);
    return status;
}

void arguments_note_pointer(cl_kernel handle, cl_uint index, const void *pointer)
{
    struct kernel *kernel = record_find(handle);
    if (!kernel || index >= kernel->argument_count)
        return;
    if (!kernel->quirks->forgets_pointers)
        kernel->never_parks = true;
    if (trace_wants(TRACE_EVENT_LAUNCH))
        note_traced(kernel, index, sizeof pointer, &pointer);
    else
        note(kernel, index, sizeof pointer, &pointer);
}

void arguments_note_buffer(cl_kernel handle, cl_uint index, cl_mem buffer)
{
    struct kernel *kernel = record_find(handle);
    if (kernel && index < kernel->argument_count)
        kernel->arguments[index].value = (uintptr_t)buffer;
}

cl_mem arguments_buffer(const struct kernel *kernel, cl_uint index)
{
    const struct argument *argument = &kernel->arguments[index];
    bool is_set = argument->size == sizeof(cl_mem) && argument->use_with_value == kernel->use;
    return is_set ? (cl_mem)(uintptr_t)argument->value : NULL;
}

bool arguments_have_stale(const struct kernel *kernel)
{
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        if (kernel->arguments[i].use != kernel->use && kernel->arguments[i].use)
            return true;
    }
    return false;
}

bool arguments_are_untouched(const struct kernel *kernel)
{
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        if (kernel->arguments[i].use)
            return false;
    }
    return true;
}

static bool have_local(const struct kernel *kernel, bool only_stale)
{
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        if (record_is_null(&kernel->arguments[i]) && !(only_stale && kernel->arguments[i].use == kernel->use))
            return true;
    }
    return false;
}

bool arguments_have_stale_local(const struct kernel *kernel)
{
    return have_local(kernel, true);
}

bool arguments_have_local(const struct kernel *kernel)
{
    return have_local(kernel, false);
}

/* We cannot tell a buffer from a number of the same size, and a null handle suits both. An image or a sampler
 * takes none. */
bool arguments_clear_buffers(struct kernel *kernel, bool only_stale)
{
    cl_mem none = NULL;
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        struct argument *argument = &kernel->arguments[i];
        if (argument->size != sizeof none || record_is_null(argument) ||
            (only_stale && argument->use == kernel->use))
            continue;
        if (kernel->next->clSetKernelArg(kernel->handle, i, sizeof none, &none) != CL_SUCCESS)
            return false;
        argument->size = 0;
    }
    return true;
}
