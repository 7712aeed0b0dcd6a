/* Builds from a recipe, as the application once did. */
#pragma once

#include "recipe/key.h"

/* Builds or compiles an existing program with the recipe's options and embedded headers. */
cl_int reproduce_step(cl_program program, const struct recipe *recipe, struct digest salt,
                      const struct targets *targets);

/* Computes a recipe's key, and so those of its inputs. Returns as key_compute does. */
enum reason reproduce_key(struct key *key, const struct recipe *recipe, const struct targets *targets);
/* Creates and builds the program, and first its inputs; NULL, and why in `status`, if that fails. */
cl_program reproduce_recipe(const struct recipe *recipe, struct digest salt, const struct targets *targets,
                            cl_int *status);
/* A linked program with one kernel, "empty", to ask the driver how it treats one; NULL on failure. */
cl_program reproduce_empty_link(const struct targets *targets);
