/* What a driver's binary loses of a build, where no recorded answer can make up for it. */
#pragma once

#include "base/reasons.h"
#include "driver/quirks.h"
#include "recipe/recipe.h"

/* REASON_BINARY_INCOMPLETE if a program from the recipe's binary might run differently from the recipe's own.
 */
enum reason losses_check(const struct recipe *recipe, const struct quirks *quirks);
