#include "tools/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

char *paths_absolute(const char *path, const char *folder)
{
    g_autofree char *start = folder ? g_strdup(folder) : g_get_current_dir();
    g_autofree char *joined = g_strconcat(*path == '/' ? "" : start, "/", path, NULL);
    g_auto(GStrv) names = g_strsplit(joined, "/", -1);
    GString *whole = g_string_new("");
    for (char **name = names; *name; name++) {
        if (strcmp(*name, "..") == 0)
            g_string_truncate(whole, whole->len ? (gsize)(strrchr(whole->str, '/') - whole->str) : 0);
        else if (**name && strcmp(*name, ".") != 0)
            g_string_append_printf(whole, "/%s", *name);
    }
    return g_string_free(whole->len ? whole : g_string_assign(whole, "/"), FALSE);
}

bool paths_is_writable(const char *folder)
{
    if (faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    g_autofree char *above = g_path_get_dirname(folder);
    return strcmp(above, folder) != 0 && paths_is_writable(above);
}
