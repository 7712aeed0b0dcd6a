/* On a hit the application's source program stays unbuilt. Its stand-in, a program made from the entry's
 * binary, does the work behind it. A rebuild that misses is compiled in a stand-in too.
 *
 * A stand-in is shared by reference count: by its program's record, by each kernel made from it, and by calls
 * in progress. */
#pragma once

#include "recipe/answers.h"
#include "store/recent.h"

#include <stdatomic.h>

struct standin {
    atomic_uint references;
    atomic_uint kernels; /* each holds a reference to `source` */
    cl_program handle;
    /* NULL after a cached link: then `handle` is the application's, and we hold no reference to it. */
    cl_program source;
    /* catchup.c sets these two, during a turn of the program. */
    bool source_is_built;
    cl_program compiled; /* an object that was compiled after all, to be linked */
    struct digest key;
    struct targets targets;
    bool executable;
    bool is_from_binary;
    bool is_machine_code;   /* the driver may then list plain functions as kernels */
    bool has_other_options; /* than the build that stored the entry */
    bool counts_in_context; /* `handle` raised the context's reference count */
    /* The recipe without its source, and the bytes of the answers. */
    struct buffer kept;
    struct answers answers;
    /* Held only for the binaries that the application gets if the stand-in cannot give them: it was made from
     * machine code, or is an object that was never built. */
    struct recent_entry *entry;
};

/* NULL, and why in `status`, if the driver does not take the entry's binary. */
struct standin *standin_load(struct recent_entry *entry, cl_program source, const struct recipe *recipe,
                             struct digest key, const struct targets *targets, cl_int *status);
/* Builds or compiles the recipe in a new program object. NULL if that fails. */
struct standin *standin_compile(cl_program source, const struct recipe *recipe, struct digest salt,
                                struct digest key, const struct targets *targets);
/* Takes over a program that was made beside the stand-in, as its `compiled`. */
void standin_keep_compiled(struct standin *standin, cl_program compiled);
/* Whether a link of its `handle` answers every query as one of the application's own program would. */
bool standin_links_like_source(const struct standin *standin);
/* These four take NULL too. */
struct standin *standin_retain(struct standin *standin);
void standin_release(struct standin *standin);
/* The same for a kernel, which also keeps the source program alive, as the driver's own kernel would. Nothing
 * else holds the source program: AMD's clCompileProgram refuses one that has a second reference. */
struct standin *standin_add_kernel(struct standin *standin);
void standin_remove_kernel(struct standin *standin);

/* clCreateKernel and clCreateKernelsInProgram, for just the kernels that the source's program has. */
cl_kernel standin_create_kernel(const struct standin *standin, const char *name, cl_int *status);
cl_kernel standin_create_nth_kernel(const struct standin *standin, size_t index, cl_int *status);
cl_int standin_create_kernels(const struct standin *standin, cl_uint capacity, cl_kernel *kernels,
                              cl_uint *count);

/* The step that a stand-in with a source program stands for, without the source. */
struct recipe standin_recipe(const struct standin *standin);
/* How many of a context's references are those of stand-ins. */
cl_uint standin_context_references(cl_context context);
