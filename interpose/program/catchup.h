/* Compiling a hit after all, for the rare call that a stand-in cannot answer as the source's program would.
 */
#pragma once

#include "program/program.h"

/* What the application is about to do with a program whose last build was a hit. */
enum need {
    NEED_REBUILD,         /* have the driver build it again */
    NEED_PARTIAL_REBUILD, /* the same, for some of its devices */
    NEED_LINK,            /* have the driver link it */
    NEED_KERNELS,         /* create, count or list its kernels */
    NEED_BINARIES,        /* ask for its binaries */
    /* If these two compile, the stand-in is taken from the program. */
    NEED_UNKNOWN_CALL, /* pass it to a function that we do not know */
    NEED_SOURCE_ALONE, /* go on without a stand-in that turned out wrong */
};

/* Compiles if `need` calls for it, at most once. Returns the program to give the driver: the application's
 * own, or one of the stand-in's. */
cl_program catchup_program_for(struct program *program, struct standin *standin, enum need need);
/* The same for a caller that has the program's turn, and has yet to give the driver its own build. */
void catchup_in_turn(const struct program_turn *turn, enum need need);
