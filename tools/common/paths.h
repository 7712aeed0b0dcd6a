/* Paths as text. */
#pragma once

/* `path` from the root, without "." or "..", as a text to free. A relative path starts in `folder`, or in the
 * working directory if that is NULL. Symbolic links are not followed, and nothing needs to exist. */
char *paths_absolute(const char *path, const char *folder);
