/* Some drivers' own caches go by the source and the options alone, and answer with old code after a header
 * was edited. That code must not be stored under the new key. So such a driver also gets a *salt*: a
 * definition, made from our key, that nothing uses. */
#pragma once

#include "recipe/recipe.h"
#include "recipe/targets.h"

/* Fills an empty buffer with the salt and the recipe's options. False if the driver or the step needs no
 * salt, or without memory. */
bool salt_add(struct buffer *options, const struct recipe *recipe, struct digest key,
              const struct targets *targets);
/* Takes any salt out of the options that a driver reports. */
void salt_remove(struct buffer *options);
/* Whether this process has given a driver any. */
bool salt_was_used(void);
