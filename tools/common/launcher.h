/* Starts an application under the shim. */
#pragma once

#include <stdbool.h>

/* Whether a path names the shim of any installation. */
bool launcher_is_shim(const char *path);
/* Takes every installation's shim out of this process's LD_PRELOAD and OPENCL_LAYERS. */
void launcher_unload(void);
/* Puts the shim first in this process's LD_PRELOAD, in place of any other installation's. Prints why if it
 * cannot. */
bool launcher_preload(void);
/* Becomes the application. Returns only on failure, with a message printed and the status that a shell would
 * give: 127 if there is no such program, else 126. */
int launcher_exec(char **application);
