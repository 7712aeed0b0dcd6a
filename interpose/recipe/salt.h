/* Some drivers' own caches can answer with old code after a header was edited. That code must not be stored
 * under the new key. So such a driver also gets a *salt*: a definition that nothing uses. It is new each
 * time, since a header may change during a compile, and the driver would keep that code under the same salt.
 *
 * A cache that does go by the headers can still be misled by one that changes between its look and the
 * compile. So a build that was disturbed gets a mark in that cache, and a salt for as long as the mark is
 * there. */
#pragma once

#include "driver/quirks.h"
#include "recipe/recipe.h"

/* The folder of the marks, in the driver's cache. */
#define SALT_MARKS "clshim-disturbed"

void salt_mark_disturbed(const struct recipe *recipe, const struct quirks *quirks);
/* Fills an empty buffer with the salt and the recipe's options. `has_files` says that it may read a header
 * file. False if no salt is needed, or without memory. */
bool salt_add(struct buffer *options, const struct recipe *recipe, bool has_files,
              const struct quirks *quirks);
/* Takes any salt out of the options that a driver reports. */
void salt_remove(struct buffer *options);
/* Whether this process has given a driver any. */
bool salt_was_used(void);
