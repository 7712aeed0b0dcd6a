/* Reads any bytes as a bundle. Each function returns NULL, or says what is wrong with it. */
#pragma once

#include "tools/bundle/format.h"

/* Needs only the start of a file, so a wrong one is refused before the rest is read. */
const char *bundle_check_header(struct span start);
/* Checks the whole: checksum, limits, every entry and, unless `secret` is NULL, that it was made with that.
 */
const char *bundle_check(struct span bundle, const struct secret *secret, struct bundle_totals *totals);
/* For a checked bundle: hands each entry to `take`, until that returns false. */
const char *bundle_each(struct span bundle, bool (*take)(struct span entry, void *context), void *context);
