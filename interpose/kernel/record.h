/* The inside of a kernel's record, for the files of this folder. */
#pragma once

#include "kernel/kernel.h"
#include "program/program.h"

struct argument {
    uint32_t owner; /* the one that set it last; 0 if none has */
    bool is_null;   /* given by size alone, as local memory is */
    size_t size;
    uint64_t value; /* a digest, kept only while launches are traced */
};

struct kernel {
    cl_kernel handle;
    const cl_icd_dispatch *next;
    atomic_int references; /* the application's; 0 while parked */
    /* Counts up at each recycling, which makes every argument an earlier owner's. */
    uint32_t owner;
    atomic_bool unlaunched; /* recycled, and not launched since */
    atomic_bool unique;     /* has state that cannot be taken back, so it is never parked */
    cl_uint argument_count;

    struct program_kernel *family;
    struct shapes *shapes;
    _Atomic uint64_t last_shape;

    struct kernel *next_parked;
    cl_program program_handle;
    struct program *program;
    const struct quirks *quirks;
    struct standin *standin;
    struct span answers;

    struct trace_arguments traced;
    uint32_t traced_sets;
    uint32_t ns_per_set;
    struct argument arguments[];
};

extern struct handle_map kernel_records __attribute__((visibility("hidden")));

/* Whether the present owner has set every argument. */
bool arguments_are_complete(const struct kernel *kernel);
/* Whether an earlier owner's local memory still counts in the driver's answers. */
bool arguments_have_stale_local(const struct kernel *kernel);
bool arguments_have_local(const struct kernel *kernel);
/* Takes buffers out of the driver's kernel: all, or those of earlier owners. False if it refuses. */
bool arguments_clear_buffers(struct kernel *kernel, bool only_stale);

/* A new kernel of the same kind, with no argument set, or with the present owner's local sizes. */
cl_kernel kernel_twin(const struct kernel *kernel, bool with_local);
