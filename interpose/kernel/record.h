/* Our record of a kernel, for the files of this folder. */
#pragma once

#include "base/handle_map.h"
#include "program/program.h"
#include "trace/events.h"

#include <string.h>

#define RECORD_BUCKET_BITS 8

struct argument {
    uint32_t use;            /* the use of the kernel that set it last; 0 if none has */
    uint32_t use_with_value; /* the same, but 0 if it was given by size alone, as local memory is */
    size_t size;
    uint64_t value; /* itself if it has a handle's size, or else a digest; kept only while needed */
};

struct kernel {
    cl_kernel handle;
    const cl_icd_dispatch *next;
    atomic_int references; /* the application's; 0 while parked */
    /* A recycled kernel must look as if no argument were set. Each argument remembers which use of the kernel
     * set it, so counting up here marks them all as unset. */
    uint32_t use;
    atomic_bool unlaunched; /* recycled, and not launched since */
    /* It has state that cannot be taken back, or clCreateKernel did not make it. Only that function takes
     * from the pool, so the kernels of other functions would pile up there. */
    atomic_bool never_parks;
    cl_uint argument_count;

    struct program_family *family;
    struct carrier *carrier;
    _Atomic uint64_t last_shape; /* 0 until it is launched; without a carrier, 1 from then on */

    struct kernel *next_parked;
    size_t bucket; /* its place in a lane of the pool */
    cl_program program_handle;
    struct program *program;
    unsigned generation; /* the program's, when this was created */
    const struct quirks *quirks;
    struct standin *standin;
    const struct answers_kernel *recorded;   /* in the stand-in; NULL without one */
    _Atomic(struct span *) argument_answers; /* made at the first query */

    struct trace_arguments traced;
    uint32_t traced_sets;
    uint32_t ns_per_set;
    struct argument arguments[];
};

static inline bool record_is_null(const struct argument *argument)
{
    return argument->use != argument->use_with_value;
}

extern struct handle_map kernel_records __attribute__((visibility("hidden")));

/* NULL for a kernel that we do not know. */
static inline struct kernel *record_find(cl_kernel handle)
{
    return handle_map_find(&kernel_records, handle);
}

/* The same, but it may miss one that we know. */
static inline struct kernel *record_find_at_once(cl_kernel handle)
{
    return handle_map_find_at_once(&kernel_records, handle);
}

static inline __attribute__((always_inline)) uint64_t record_load(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* Where the pool keeps such a kernel. A general hash would be a tenth of the cost of recycling. */
static inline __attribute__((always_inline)) size_t record_bucket(cl_program program, const char *name)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    size_t length = strlen(name);
    uint64_t hash = (uintptr_t)program;
    if (length < 4) {
        hash += length ? record_load(name, 2) << 8 | record_load(name + length - 1, 1) : 0;
    } else if (length < 8) {
        hash += record_load(name, 4) << 24 ^ record_load(name + length - 4, 4);
    } else {
        for (const char *word = name; word < name + length - 8; word += 8)
            hash = (hash + record_load(word, 8)) * odd;
        hash += __builtin_bswap64(record_load(name + length - 8, 8));
    }
    return hash * odd >> (64 - RECORD_BUCKET_BITS);
}

/* Starts the record of a kernel that the driver has just created. NULL on failure. */
struct kernel *record_add(const cl_icd_dispatch *next, cl_kernel handle, struct program *program,
                          struct standin *standin, const char *name);
/* Frees the record, and releases the driver's kernel. */
cl_int record_destroy(struct kernel *kernel);
/* A new kernel of the same kind, with no argument set, or with the local sizes of the present use. */
cl_kernel record_twin(const struct kernel *kernel, bool with_local);
