/* Paths that need not exist. */
#pragma once

#include <stdbool.h>

/* `path` from the root, without "." or "..", as a text to free. A relative path starts in `folder`, or in the
 * working directory if that is NULL. Symbolic links are not followed, and nothing needs to exist. */
char *paths_absolute(const char *path, const char *folder);
/* Whether this user may add files to a folder, or make it. It changes nothing, and sets errno if not. */
bool paths_is_writable(const char *folder);
