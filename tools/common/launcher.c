#include "tools/common/launcher.h"

#include "base/process.h"
#include "base/settings.h"
#include "store/folder.h"
#include "tools/common/cli.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The dynamic linker splits LD_PRELOAD at these, and has no way to quote them. */
#define SEPARATORS ": "

/* Replaces the shim's path by that of a symbolic link to it. The link is in the cache folder, which holds
 * code to run already, and so is closed to those whom the user does not trust. */
static bool name_by_link(char shim[PATH_MAX])
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shim, -1);
    g_autofree char *note = g_strdup_printf("links/%.16s/target", digest);
    g_autofree char *name = g_strdup_printf("links/%.16s/libclshim.so", digest);
    char link[PATH_MAX];
    if (!folder_path(link, name) || strpbrk(link, SEPARATORS) || folder_check() == FOLDER_UNSAFE)
        return false;
    /* Writing the note makes the folders. Another run may have made the link first. */
    bool made = folder_write(note, span_of_text(shim)) && symlink(shim, link) == 0;
    g_autofree char *target = made ? NULL : g_file_read_link(link, NULL);
    return (made || g_strcmp0(target, shim) == 0) && files_path(shim, "%s", link);
}

bool launcher_is_shim(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_str_has_prefix(name, "libclshim.so");
}

/* Leaves no shim in a list of libraries but `shim`, which may be NULL. */
static void put_first(const char *variable, const char *separators, const char *shim)
{
    g_auto(GStrv) items = g_strsplit_set(getenv(variable) ?: "", separators, -1);
    g_autoptr(GString) list = g_string_new(shim);
    for (char **item = items; *item; item++) {
        if (**item && !launcher_is_shim(*item))
            g_string_append_printf(list, "%s%s", list->len ? ":" : "", *item);
    }
    if (list->len)
        setenv(variable, list->str, 1);
    else
        unsetenv(variable);
}

void launcher_unload(void)
{
    put_first("OPENCL_LAYERS", ":", NULL);
    put_first("LD_PRELOAD", SEPARATORS, NULL);
}

bool launcher_preload(void)
{
    char shim[PATH_MAX];
    if (!process_find_sibling("lib", "libclshim.so", shim)) {
        cli_fail("cannot find libclshim.so beside %s or in ../lib", process_own_path());
        return false;
    }
    if (strpbrk(shim, SEPARATORS) && !name_by_link(shim)) {
        cli_fail(
            "LD_PRELOAD cannot name %s, for its space or colon. Move clshim, or set CLSHIM_CACHE_DIR to a "
            "folder of your own with neither, which will hold a link to it",
            shim);
        return false;
    }
    /* An older release would handle each call a second time. */
    launcher_unload();
    put_first("LD_PRELOAD", SEPARATORS, shim);
    /* AddressSanitizer refuses any preload. The shim exports a default that allows it, but an application's
     * own default would replace that. */
    const char *options = getenv("ASAN_OPTIONS");
    if (!options || !strstr(options, "verify_asan_link_order")) {
        g_autofree char *more = g_strjoin(":", "verify_asan_link_order=0", options, NULL);
        setenv("ASAN_OPTIONS", more, 1);
    }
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
