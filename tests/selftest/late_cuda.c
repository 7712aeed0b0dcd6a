/* Linked with the fake libcuda, this keeps the worker from making machine code until the self-test has saved
 * the entries for its early run. A real worker takes long enough by itself. */
#include "tools/selftest/playground.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void await_early_bundle(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../" PLAYGROUND_EARLY, getenv("CLSHIM_CACHE_DIR"));
    while (access(path, F_OK) != 0)
        usleep(1000);
}
