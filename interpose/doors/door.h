/* A door is one way into the shim, with the table of next calls that belongs to it.
 *
 * A call may pass several: an exported symbol, then the loader, then our layer. The innermost door handles
 * it, and the others only forward. So each call is handled once, our own calls never come back to us, and
 * whoever sits between two doors sees just what the application does. A door learns its role at its first
 * call, by asking for an extension function that only another door knows. */
#pragma once

#include "driver/calls.h"

#include <stdatomic.h>
#include <stddef.h>

#define DOOR_COUNT 8
#define DOOR_PROBE "clshimDoorFurtherIn"

/* OpenCL 3.1's one new function. Most distributions' headers end just before its place in the table, so it is
 * wrapped as an extension function is. */
#define DOOR_SUGGEST "clGetKernelSuggestedLocalWorkSize"
#define DOOR_SUGGEST_SLOT (offsetof(cl_icd_dispatch, clSetContextDestructorCallback) / sizeof(void *) + 1)

enum door_role {
    DOOR_UNDECIDED,
    DOOR_HANDLES,
    DOOR_FORWARDS,
};

struct door {
    cl_icd_dispatch next; /* first, so that a handler's `next` is also its door */
    atomic_int role;
    /* Zero while the door simply handles its calls: its role is that, and no session wants their failures. */
    const int *_Atomic detour;
    /* Functions that lead through this door; NULL for those that we do not wrap, or `next` lacks. */
    union {
        cl_icd_dispatch entrance;
        void *_Atomic slots[DOOR_SUGGEST_SLOT + 1];
    };
};

/* The door with these next calls, opened if need be. NULL if all are taken. */
struct door *door_open(const cl_icd_dispatch *next, enum door_role role);
/* The doors in the order of opening, then NULL. */
struct door *door_at(unsigned index);
/* Starts the shim, and decides the role. */
void door_decide(struct door *door);

/* Where a wrapped function lies in a table, in pointers; -1 for any other name. */
int door_slot_of(const char *name);

static inline void *door_function(const cl_icd_dispatch *table, int slot)
{
    return ((void *const *)table)[slot];
}

/* Decides the role, if that is still to do. */
static inline bool door_handles(struct door *door)
{
    if (__builtin_expect(door->role == DOOR_UNDECIDED, 0))
        door_decide(door);
    return door->role == DOOR_HANDLES;
}
