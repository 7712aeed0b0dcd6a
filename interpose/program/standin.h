/* A program made from an entry's binary, which does the work behind the application's unbuilt source program.
 *
 * It is shared by reference count: by its program's record, by each kernel made from it, and by calls in
 * progress. It keeps the source program alive, as the driver's kernels would have. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"
#include "store/memory.h"

#include <stdatomic.h>

struct standin {
    atomic_uint references;
    cl_program handle;
    /* NULL after a cached link: then `handle` is the application's, and we hold no reference to it. */
    cl_program source;
    struct digest key;
    struct targets targets;
    bool executable;
    bool counts_in_context;
    atomic_int source_state;
    /* Its driver lists functions as kernels that the source's program does not. */
    bool has_more_kernels;
    /* Fields of the entry: the answers, and the recipe without the source. */
    struct buffer kept;
    struct span answers;
    /* Held only for the binaries that the application gets if the stand-in cannot give them: it was made from
     * machine code, or is an object that was never built. */
    struct memory_entry *entry;
};

/* NULL, and why in `status`, if the driver does not take the entry. */
struct standin *standin_load(struct memory_entry *entry, cl_program source, const struct recipe *recipe,
                             struct digest key, const struct targets *targets, cl_int *status);
struct standin *standin_retain(struct standin *standin);
/* Takes NULL too. */
void standin_release(struct standin *standin);

/* clCreateKernel and clCreateKernelsInProgram, for just the kernels that the source's program has. */
cl_kernel standin_create_kernel(const struct standin *standin, const char *name, cl_int *status);
cl_int standin_create_kernels(const struct standin *standin, cl_uint capacity, cl_kernel *kernels,
                              cl_uint *count);

cl_kernel standin_create_any_kernel(const struct standin *standin);

/* The step that a stand-in with a source program stands for, without the source. */
struct recipe standin_recipe(const struct standin *standin);
/* Builds the source program after all, once, for the rare call that only it can answer. False if that
 * failed. */
bool standin_build_source(struct standin *standin);
/* How many of a context's references are those of stand-ins. */
cl_uint standin_context_references(cl_context context);
