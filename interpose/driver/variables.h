/* The environment variables that steer a compiler. A driver remembers the first value that it reads, so a
 * value that changed since the first OpenCL call may or may not be in force. */
#pragma once

#include "base/digest.h"
#include "driver/quirks.h"

/* What a variable means for the cache, from the least careful to the most. */
enum variables_role {
    VARIABLES_HARMLESS,
    VARIABLES_KEYED,
    VARIABLES_DIGESTED, /* in the key, and its value is never stored */
    VARIABLES_EFFECT,
    VARIABLES_OPAQUE,
};

/* Call once, before the first call reaches a driver. */
void variables_note(void);
/* The role of "NAME=value" for this driver (with NULL, for any), and for CLSHIM_KEY_ENV. */
enum variables_role variables_role(const struct quirks *quirks, const char *assignment);
/* Whether it is anything but harmless. */
bool variables_steer(const struct quirks *quirks, const char *assignment);
/* Appends each such "NAME=value" and a NUL, sorted. False if they are not the ones noted. */
bool variables_list(const struct quirks *quirks, struct buffer *out);
/* For an unknown driver, which may read any variable: a digest of all that are not known to be harmless, and
 * of each earlier state of theirs that this process has seen. False without memory. */
bool variables_digest_others(struct digest *digest);
/* Whether the driver's opaque file is there, or was when the variables were noted. */
bool variables_have_opaque_file(const struct quirks *quirks);
/* Takes the value of the next variable that is set off the front of a list of names. */
bool variables_next_value(struct span *names, struct span *value);
/* Appends the first of the choices that applies. See `source_folders` in quirks.h. */
void variables_choose_folder(const char *choices, struct buffer *out);
