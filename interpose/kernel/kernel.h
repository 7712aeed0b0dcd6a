/* The application's kernel objects: created, recycled and launched so that a recycled one looks new.
 *
 * The application always holds a real handle of the driver. Our record of it lives from the driver's
 * clCreateKernel to the driver's last clReleaseKernel, and holds its program's record meanwhile. */
#pragma once

#include "kernel/record.h"
#include "program/carrier.h"

/* NULL for a kernel that we do not know, whose calls are simply forwarded. */
static inline struct kernel *kernel_find(cl_kernel handle)
{
    return record_find(handle);
}

static inline const char *kernel_name(const struct kernel *kernel)
{
    return kernel->family->name;
}

/* These stand for the OpenCL functions of the same names. */
cl_kernel kernel_create(const cl_icd_dispatch *next, cl_program program, const char *name, cl_int *status);
cl_int kernel_create_all(const cl_icd_dispatch *next, cl_program program, cl_uint capacity,
                         cl_kernel *kernels, cl_uint *count);
cl_kernel kernel_clone(const cl_icd_dispatch *next, cl_kernel handle, cl_int *status);
cl_int kernel_retain(const cl_icd_dispatch *next, cl_kernel handle);
cl_int kernel_release(const cl_icd_dispatch *next, cl_kernel handle);

bool kernel_has_its_arguments(const struct kernel *kernel);

/* Whether a launch may go to the driver. False for a recycled kernel with an argument that only an earlier
 * use has set: the driver would run it with that value. */
static inline bool kernel_is_ready(const struct kernel *kernel)
{
    return !kernel->unlaunched || kernel_has_its_arguments(kernel);
}

/* For a kernel that is not ready: a new one of its kind, to make the call with and then release through
 * `next`, so that the driver itself chooses the error. If NULL, answer CL_INVALID_KERNEL_ARGS. */
cl_kernel kernel_unready_twin(struct kernel *kernel);

/* True once for each kernel name and build of its program, unless kernel_launched came before. */
static inline bool kernel_claim_first_launch(struct kernel *kernel)
{
    return !kernel->family->launched && !atomic_exchange(&kernel->family->launched, true);
}

/* Whether the kernel is ready, and kernel_launched would have nothing to do. */
static inline __attribute__((always_inline)) bool
kernel_launch_is_routine(const struct kernel *kernel, cl_uint work_dim, const size_t *offset,
                         const size_t *global, const size_t *local)
{
    if (!kernel || kernel->unlaunched)
        return false;
    if (!kernel->carrier)
        return kernel->last_shape != 0;
    /* Constants let the compiler shorten the usual case. */
    if (work_dim == 1 && !offset)
        return carrier_shape(kernel->family->hash, 1, NULL, global, local) == kernel->last_shape;
    return work_dim <= 3 &&
           carrier_shape(kernel->family->hash, work_dim, offset, global, local) == kernel->last_shape;
}
/* Call after each launch that the driver took, unless it was routine. `offset` and `local` may be NULL. */
void kernel_launched(struct kernel *kernel, cl_uint work_dim, const size_t *offset, const size_t *global,
                     const size_t *local);
/* For sampling: how often this was called before, over all kernels of this name and program. */
uint64_t kernel_count_launch(struct kernel *kernel);
/* The arguments set, while launches were traced, since the last call. */
static inline void kernel_take_arguments(struct kernel *kernel, struct trace_arguments *taken)
{
    *taken = kernel->traced;
    /* Threads may launch one kernel together, as long as none sets an argument. */
    if (taken->set)
        kernel->traced = (struct trace_arguments){0};
}

/* For a kernel that was given state which a new one would not have, and which cannot be taken back. */
void kernel_never_park(cl_kernel handle);
/* Releases a program's parked kernels, which would block a rebuild and keep the program alive. */
void kernel_drain(const struct program *program);
/* For when arguments may be set in a way that we do not see. */
void kernel_stop_recycling(void);
