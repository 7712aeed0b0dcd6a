/* Building or compiling a program that may have been built before, when the driver's own view of it is not
 * the application's: its kernels belong to a stand-in, or it came from a binary instead of a link. */
#pragma once

#include "program/call.h"
#include "program/program.h"

struct rebuild_verdict {
    bool final;    /* the call ends here, with `status`, and the program stays as it is */
    bool notifies; /* the driver would have called the application back */
    cl_int status;
};

/* Lets the driver turn the call down as it would have without us, with its own error. */
struct rebuild_verdict rebuild_ask_driver(struct program *program, struct build_call call);
/* What in the program's past makes it wrong to answer from the cache, if anything. */
enum reason rebuild_obstacle(const struct program_turn *turn);
