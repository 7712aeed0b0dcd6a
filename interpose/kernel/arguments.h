/* Which of a kernel's arguments were set in its present use. The values stay with the driver. */
#pragma once

#include "kernel/record.h"

/* Whether there is nothing new to note if the driver takes this. */
static inline __attribute__((always_inline)) bool arguments_set_is_routine(cl_kernel handle, cl_uint index,
                                                                           size_t size, const void *value)
{
    const struct kernel *kernel = record_find_at_once(handle);
    return kernel && index < kernel->argument_count && value && kernel->arguments[index].size == size &&
           kernel->arguments[index].use_with_value == kernel->use;
}

cl_int arguments_set(const cl_icd_dispatch *next, cl_kernel handle, cl_uint index, size_t size,
                     const void *value);
/* After the driver took a pointer for an argument: SVM, USM or a device address. */
void arguments_note_pointer(cl_kernel handle, cl_uint index, const void *pointer);
/* After arguments_set took what may be a buffer. */
void arguments_note_buffer(cl_kernel handle, cl_uint index, cl_mem buffer);
/* What was noted for an argument in this use, or NULL. It need not be a buffer, so only compare it. */
cl_mem arguments_buffer(const struct kernel *kernel, cl_uint index);

/* Whether an argument was set in an earlier use, and not in this one. */
bool arguments_have_stale(const struct kernel *kernel);
/* Whether no argument was ever set. */
bool arguments_are_untouched(const struct kernel *kernel);
/* Whether the local memory of an earlier use still counts in the driver's answers. */
bool arguments_have_stale_local(const struct kernel *kernel);
bool arguments_have_local(const struct kernel *kernel);
/* Takes buffers out of the driver's kernel: all, or those of earlier uses. False if that cannot be done. */
bool arguments_clear_buffers(struct kernel *kernel, bool only_stale);
