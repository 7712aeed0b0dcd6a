/* Building or compiling a program that may have been built before, when the driver's own view of it is not
 * the application's: its kernels belong to a stand-in, or it came from a binary instead of a link. */
#pragma once

#include "program/build.h"
#include "program/internal.h"

struct rebuild_verdict {
    bool final;    /* the call ends here, with `status`, and the program stays as it is */
    bool notifies; /* the driver would have called the application back */
    cl_int status;
};

/* Gives a build or compile call to the driver. */
cl_int rebuild_forward(const cl_icd_dispatch *next, cl_program handle, const struct build_call *call);
/* Lets the driver turn the call down as it would have without us, with its own error. */
struct rebuild_verdict rebuild_ask_driver(struct program *program, struct build_call call);
/* The reason to leave the call to the driver, or NULL. */
enum reason rebuild_obstacle(struct program *program);
