/* Our record of each of the application's programs. It lives while the application, a kernel or a build holds
 * it.
 *
 * Builds of one program take turns. program_take_turn and program_end_turn enclose each, and all that a build
 * leaves is put in place by the latter. */
#pragma once

#include "base/lock.h"
#include "program/standin.h"

enum program_origin {
    ORIGIN_OTHER, /* any other binary, built-in kernels or a link */
    ORIGIN_SOURCE,
    ORIGIN_IL,
    ORIGIN_PTX,
};

enum program_phase {
    PHASE_IDLE,
    /* A thread has the turn, and other builds wait for it. */
    PHASE_PREPARING,
    /* The same, but the driver is building or has just built, so the last build's result is hidden. */
    PHASE_COMPILING,
    /* The driver has a build with a callback. It may be done long before it calls back, and the application
     * may know that, so other builds cannot wait: they overlap it. The result stays hidden. */
    PHASE_AWAITING,
};

/* What a program's earlier builds were, since some drivers remember. */
struct program_history {
    bool was_built;
    bool was_executable;
    bool has_failed;
};

/* A compiled object or library, as an input to a link. */
struct program_object {
    struct digest key;
    struct targets targets;
    unsigned depth; /* of the links inside links */
    size_t recipe_size;
    char recipe[];
};

/* What a build leaves. Each part is owned, and may be NULL. */
struct program_result {
    struct standin *standin; /* if it was a hit */
    struct carrier *carrier; /* if its launches can improve its entry */
    struct program_object *object;
};

struct program {
    /* These never change. The driver keeps the text, and gives it back when we need it. */
    const cl_icd_dispatch *next;
    cl_program handle;
    cl_context context;
    enum program_origin origin;
    struct digest text;
    size_t text_size;
    char *ptx; /* a copy, since applications do not ask an unbuilt program for its binary */

    /* The rest is for program.c alone. */
    atomic_int owners;
    atomic_int kernels;
    atomic_int holds; /* owners, kernels and turns */
    _Atomic(const struct quirks *) quirks;
    atomic_uint generation; /* counts the turns taken; changes under the lock */

    struct lock lock; /* guards all below, and is never held across a call to the driver */
    enum program_phase phase;
    unsigned open_turns; /* more than one while builds overlap */
    struct program_history history;
    struct program_result result;
    struct buffer constants;
    void *families; /* a tsearch tree */
};

/* One build's right to change a program. */
struct program_turn {
    struct program *program; /* NULL if no turn was taken */
    unsigned generation;
    bool overlaps; /* an earlier build has yet to call back */
    struct program_history history;
};

/* One kernel name in a program, shared by all the kernel objects of that name. */
struct program_family {
    const char *name;
    size_t name_size; /* with its NUL */
    uint64_t hash;
    atomic_bool launched;
    _Atomic uint64_t samples;
    _Atomic uint64_t traced_program, traced_stamp; /* see queue/kernel_limits.h */
};

/* NULL for a program that we do not know, whose calls are simply forwarded. */
struct program *program_find(cl_program handle);
/* Start records for what the driver has just created. Each takes NULL too. */
struct program *program_add(const cl_icd_dispatch *next, cl_program handle, cl_context context);
void program_add_source(const cl_icd_dispatch *next, cl_program handle, cl_context context, cl_uint count,
                        const char **strings, const size_t *lengths);
void program_add_il(const cl_icd_dispatch *next, cl_program handle, cl_context context, struct span il);
void program_add_binaries(const cl_icd_dispatch *next, cl_program handle, cl_context context, cl_uint count,
                          const size_t *lengths, const unsigned char **binaries);

/* The application's references. program_disown returns how many are left, or -1 if it had none; follow it,
 * unless -1, with program_drop, and only then let the driver release the handle. */
void program_own(struct program *program);
int program_disown(struct program *program);
int program_count_owners(const struct program *program);
void program_drop(struct program *program);

/* A kernel's record holds the program's between these two. NULL without memory. */
struct program_family *program_add_kernel(struct program *program, const char *name);
void program_remove_kernel(struct program *program);
bool program_has_kernels(const struct program *program);

/* Changes with each turn. */
static inline unsigned program_generation(const struct program *program)
{
    return atomic_load_explicit(&program->generation, memory_order_relaxed);
}

/* Waits until no other thread has the turn. With `only_for`, takes it only if that is still the program's
 * stand-in. */
struct program_turn program_take_turn(struct program *program, const struct standin *only_for);
/* Moves on to PHASE_COMPILING or PHASE_AWAITING. False if a later build has taken a turn since: then the
 * driver's program may be that build's already, and nothing of it may be read. */
bool program_advance(const struct program_turn *turn, enum program_phase phase);
/* Takes over `result`, and adds `deeds` to the history. With a NULL result the program stays as it was. */
void program_end_turn(const struct program_turn *turn, const struct program_result *result,
                      struct program_history deeds);
void program_result_free(struct program_result result);

/* A reference to release. NULL for a NULL program, or unless its last build was a hit. */
struct standin *program_standin(struct program *program);
/* NULL unless the launches of the last build can improve its entry. Valid while the program has kernels. */
struct carrier *program_carrier(struct program *program);
/* The application has asked for the program's binary. Takes NULL too. */
void program_note_binary(struct program *program);
/* A copy to free. NULL unless the last build made an object that has a key. */
struct program_object *program_copy_object(struct program *program);
/* Changes whenever any program that holds such an object is compiled again. */
unsigned program_count_lost_objects(void);
/* The row of the program's driver. */
const struct quirks *program_quirks(struct program *program);

void program_set_constant(struct program *program, cl_uint id, struct span value);
void program_read_constants(struct program *program, struct buffer *constants);
/* Fills an empty buffer with the source, IL or PTX. False if the driver does not give back what the
 * application gave it. */
bool program_read_text(const struct program *program, struct buffer *text);
/* Makes that text the recipe's. */
void program_put_text(const struct program *program, struct span text, struct recipe *recipe);
