/* The inside of a program's record, for the files of this folder. */
#pragma once

#include "base/lock.h"
#include "program/program.h"
#include "program/standin.h"

enum program_origin {
    ORIGIN_OTHER,
    ORIGIN_SOURCE,
    ORIGIN_IL,
};

enum program_activity {
    PROGRAM_IDLE,
    PROGRAM_BUILDING,
    PROGRAM_BUILDING_ASYNC, /* the driver may be at it after the call has returned */
};

/* A compiled object or library, as an input to a link. */
struct program_object {
    struct digest key;
    struct targets targets;
    unsigned depth;
    struct buffer recipe;
};

/* What the last build left. */
struct program_result {
    struct standin *standin;
    struct shapes *shapes;
    struct program_object *object;
};

struct program {
    const cl_icd_dispatch *next;
    cl_program handle;
    cl_context context;
    enum program_origin origin;
    /* The driver keeps the text, and gives it back when we need it. */
    struct digest text;
    size_t text_size;

    atomic_int owners;
    atomic_int kernels;
    atomic_int holds; /* owners, kernels and builds in progress */
    atomic_int activity;
    atomic_bool disturbed; /* another build ran beside the one in progress */
    atomic_bool was_built;
    atomic_bool was_executable;
    atomic_bool has_failed;
    _Atomic(const struct quirks *) quirks;

    struct lock lock; /* for the rest; never held across a call to the driver */
    struct buffer constants;
    struct program_result result;
    struct program_kernel *names;
};

/* NULL without memory, or for a NULL handle. */
struct program *program_add(const cl_icd_dispatch *next, cl_program handle, cl_context context);
/* Puts a build's result in place, and returns the one before. */
struct program_result program_swap_result(struct program *program, struct program_result result);
void program_result_free(struct program_result *result);
/* After a new build, each kernel has a first launch again. */
void program_forget_launches(struct program *program);
/* Has the driver take the step that a hit spared it, unless its inputs have changed since. True if the
 * driver's program is now what it would have been without us. */
bool program_catch_up(const struct program *program, struct standin *standin);
/* Appends the source or IL. False if the driver does not give back what the application gave it. */
bool program_read_text(const struct program *program, struct buffer *text);
