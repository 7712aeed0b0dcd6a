/* Takes a program's binaries for an entry, and turns an entry's binaries into a program. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"

/* Appends a RECORD_BINARY for each kind of device. */
bool binaries_take(struct buffer *body, cl_program program, const struct targets *targets);

/* Creates a program from the fields with this tag, one for each kind of device. With a tag of 0, `fields` is
 * the one binary for all. */
cl_program binaries_create(struct span fields, uint32_t tag, const struct targets *targets, cl_int *status);
/* Loads the binaries with this tag, RECORD_BINARY or RECORD_NATIVE, builds them if they are an executable,
 * and checks the number of kernels against the entry's answers. NULL, and why in `status`, if that fails. */
cl_program binaries_load(struct span body, uint32_t tag, const struct recipe *recipe,
                         const struct targets *targets, cl_int *status);
/* Loads them, also checks each kernel's name and number of arguments, and releases them. */
cl_int binaries_prove(struct span body, uint32_t tag, const struct recipe *recipe,
                      const struct targets *targets);
/* Whether a failure says that the driver will never take the binary, rather than that it is short of
 * something. */
bool binaries_were_refused(cl_int status);
