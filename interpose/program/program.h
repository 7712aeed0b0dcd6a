/* Our record of each of the application's programs. It lives while the application or a kernel holds it. */
#pragma once

#include "base/bytes.h"
#include "driver/opencl.h"

#include <stdatomic.h>

struct program;

/* One name in a program, shared by all the kernel objects of that name. */
struct program_kernel {
    struct program_kernel *next;
    uint64_t hash;
    atomic_bool launched;
    _Atomic uint64_t samples;
    char name[];
};

/* NULL for a program that we do not know, whose calls are simply forwarded. */
struct program *program_find(cl_program handle);
/* Start records for what the driver has just created; each takes NULL too. */
void program_add_source(const cl_icd_dispatch *next, cl_program handle, cl_context context, cl_uint count,
                        const char **strings, const size_t *lengths);
void program_add_il(const cl_icd_dispatch *next, cl_program handle, cl_context context, struct span il);
void program_add_other(const cl_icd_dispatch *next, cl_program handle, cl_context context);
/* A hit could not be compiled as it was once the driver has taken a new constant. Takes NULL too. */
void program_before_constant(struct program *program);
void program_set_constant(struct program *program, cl_uint id, struct span value);

/* The application's references. program_disown returns how many are left, or -1 if it had none; follow it,
 * unless -1, with program_drop, and only then let the driver release the handle. */
void program_own(struct program *program);
int program_disown(struct program *program);
bool program_is_owned(const struct program *program);
void program_drop(struct program *program);

/* A kernel's record holds the program's between these two. NULL without memory. */
struct program_kernel *program_add_kernel(struct program *program, const char *name);
void program_remove_kernel(struct program *program);
bool program_has_kernels(const struct program *program);

cl_program program_handle(const struct program *program);
/* The row of the program's driver. */
const struct quirks *program_quirks(struct program *program);
/* A reference to release, or NULL. */
struct standin *program_standin(struct program *program);
/* For a stand-in that turns out not to match its entry: builds the source, and uses that from now on. */
void program_reject_standin(struct program *program, struct standin *standin);
/* NULL unless the launches of this build matter to its entry. Valid while the program has kernels. */
struct shapes *program_shapes(struct program *program);
