#include "tools/worker/cache_redirect.h"

#include "driver/own_cache.h"
#include "driver/variables.h"
#include "tools/worker/scratch.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

bool cache_redirect_begin(void)
{
    char top[PATH_MAX];
    const struct quirks *row;
    for (unsigned i = 0; (row = quirks_row(i)); i++) {
        if (!row->own_cache.folders || (!row->shares_folders && own_cache_find(row, top)))
            continue;
        g_autofree char *variable = g_strndup(row->cache_variables, strcspn(row->cache_variables, " "));
        /* CLSHIM_KEY_ENV may have put the variable in the key. */
        if (variables_steer(row, variable))
            continue;
        if (!scratch_folder())
            return false;
        setenv(variable, scratch_caches(), 1);
    }
    return true;
}
