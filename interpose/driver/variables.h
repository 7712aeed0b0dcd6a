/* The environment variables that steer a compiler. A driver remembers the first value that it reads, so a
 * value that changed since the first OpenCL call may or may not be in force. */
#pragma once

#include "base/bytes.h"
#include "driver/quirks.h"

/* Call once, before the first call reaches a driver. */
void variables_note(void);
/* Whether "NAME=value" steers this driver (with NULL, any), or is named in CLSHIM_KEY_ENV. */
bool variables_steer(const struct quirks *quirks, const char *assignment);
/* Appends each such "NAME=value" and a NUL, sorted. False if they are not the ones noted. */
bool variables_list(const struct quirks *quirks, struct buffer *out);
/* Takes the value of the next variable that is set off the front of a list of names. */
bool variables_next_value(struct span *names, struct span *value);
/* Whether the driver's own cache has been switched off. */
bool variables_own_cache_is_off(const struct quirks *quirks);
