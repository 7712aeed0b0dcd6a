#include "tools/selftest/playground.h"

#include "base/settings.h"
#include "driver/quirks.h"
#include "tools/common/cli.h"
#include "tools/common/paths.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

/* The variables that say where any program keeps its caches and temporary files. */
#define COMMON_VARIABLES "TMPDIR XDG_CACHE_HOME"

static char *root;

bool playground_open(void)
{
    g_autofree char *parent = paths_absolute(g_get_tmp_dir(), NULL);
    root = g_build_filename(parent, "clshim-self-test-XXXXXX", NULL);
    if (mkdtemp(root))
        return true;
    cli_fail("cannot make a folder in %s: %m; set TMPDIR to one that you can write to", parent);
    g_clear_pointer(&root, g_free);
    return false;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

void playground_close(void)
{
    if (root)
        remove_tree(root);
    g_clear_pointer(&root, g_free);
}

const char *playground_path(const char *name)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    return g_intern_string(path);
}

void playground_empty_cache(void)
{
    remove_tree(playground_path(PLAYGROUND_CACHE));
}

/* The variables that could lead a driver out of the home folder. Free them with g_strfreev. */
static char **folder_variables(void)
{
    g_autoptr(GString) names = g_string_new(COMMON_VARIABLES);
    for (unsigned i = 0; quirks_row(i); i++) {
        if (quirks_row(i)->cache_variables)
            g_string_append_printf(names, " %s", quirks_row(i)->cache_variables);
    }
    return g_strsplit(names->str, " ", -1);
}

static const char *folder_for(const char *variable)
{
    g_autofree char *name = g_build_filename(PLAYGROUND_HOME, variable, NULL);
    return playground_path(name);
}

void playground_empty_home(void)
{
    remove_tree(playground_path(PLAYGROUND_HOME));
    g_auto(GStrv) variables = folder_variables();
    for (char **variable = variables; *variable; variable++)
        g_mkdir_with_parents(folder_for(*variable), 0700);
}

char **playground_kept_settings(void)
{
    GPtrArray *kept = g_ptr_array_new();
    if (!settings.native)
        g_ptr_array_add(kept, g_strdup("CLSHIM_NATIVE=off"));
    if (!settings.pool)
        g_ptr_array_add(kept, g_strdup("CLSHIM_POOL=off"));
    if (!settings.buffers)
        g_ptr_array_add(kept, g_strdup("CLSHIM_BUFFERS=off"));
    if (settings.cache == CACHE_OFF)
        g_ptr_array_add(kept, g_strdup("CLSHIM_CACHE=off"));
    if (settings.key_env)
        g_ptr_array_add(kept, g_strconcat("CLSHIM_KEY_ENV=", settings.key_env, NULL));
    g_ptr_array_add(kept, NULL);
    return (char **)g_ptr_array_free(kept, false);
}

char **playground_environment(void)
{
    GPtrArray *list = g_ptr_array_new();
    for (char **variable = environ; *variable; variable++) {
        if (!g_str_has_prefix(*variable, "CLSHIM_"))
            g_ptr_array_add(list, g_strdup(*variable));
    }
    g_auto(GStrv) kept = playground_kept_settings();
    for (char **setting = kept; *setting; setting++)
        g_ptr_array_add(list, g_strdup(*setting));
    g_ptr_array_add(list, NULL);
    char **environment = (char **)g_ptr_array_free(list, false);
    g_auto(GStrv) variables = folder_variables();
    for (char **variable = variables; *variable; variable++)
        environment = g_environ_setenv(environment, *variable, folder_for(*variable), true);
    environment = g_environ_setenv(environment, "HOME", playground_path(PLAYGROUND_HOME), true);
    return g_environ_setenv(environment, "CLSHIM_CACHE_DIR", playground_path(PLAYGROUND_CACHE), true);
}
