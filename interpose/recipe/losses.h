/* What a driver's binary loses of a build, where no recorded answer can make up for it. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"

/* REASON_BINARY_INCOMPLETE if a program from the recipe's binary might run differently from the recipe's own.
 */
enum reason losses_check(const struct recipe *recipe, const struct targets *targets);
/* A hit for some of a program's devices may have to be compiled later, so that the driver can build the
 * others or list the binaries. So may a hit for several, for those that a rebuild leaves out. Gives
 * REASON_SOME_DEVICES if headers or constants could have changed by then, or if a subset's program-scope
 * variables would start again. */
enum reason losses_check_devices(const struct recipe *recipe, const struct targets *targets,
                                 bool reads_files);
