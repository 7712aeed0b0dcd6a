/* A driver's own cache can answer a compile with code that we did not see being made: from before a header's
 * edit, for a source that it cannot tell from ours, or from a damaged file. Such a driver also gets a *salt*:
 * a definition that nothing uses. It is new for each compile, since a header may change during one, and the
 * driver would keep that code under the same salt. */
#pragma once

#include "driver/quirks.h"
#include "recipe/recipe.h"

/* A new salt, or zero if this compile needs none. `has_files` says that it may read a header file. */
struct digest salt_choose(const struct recipe *recipe, bool has_files, bool is_stored,
                          const struct quirks *quirks);
bool salt_is_set(struct digest salt);
/* Fills an empty buffer with the salt, if it is set, and the options. Its data stays NULL if there is
 * neither. */
void salt_add(struct buffer *out, struct digest salt, struct span options, const struct quirks *quirks);
/* Takes any salt out of the options that a driver reports. */
void salt_remove(struct buffer *options);
/* Whether this process has given a driver any. */
bool salt_was_used(void);
