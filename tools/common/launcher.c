#include "tools/common/launcher.h"

#include "base/process.h"
#include "base/settings.h"
#include "tools/common/cli.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool launcher_preload(void)
{
    char shim[PATH_MAX];
    if (!process_find_sibling("lib", "libclshim.so", shim)) {
        cli_fail("cannot find libclshim.so beside %s or in ../lib", process_own_path());
        return false;
    }
    if (strpbrk(shim, ": ")) {
        cli_fail("LD_PRELOAD cannot name a path with a space or a colon; move or install %s", shim);
        return false;
    }
    const char *others = getenv("LD_PRELOAD");
    struct buffer list = {0};
    buffer_printf(&list, "%s%s%s", shim, others && *others ? ":" : "", others ? others : "");
    setenv("LD_PRELOAD", cli_need_memory(list.data), 1);
    buffer_free(&list);
    if (settings_warned())
        setenv(SETTINGS_WARNED, settings_warned(), 1);
    return true;
}

int launcher_exec(char **application)
{
    execvp(application[0], application);
    int status = errno == ENOENT ? 127 : 126;
    cli_fail("cannot run %s: %m", application[0]);
    return status;
}
