#include "tools/catalog.h"

#include "base/settings.h"
#include "store/folder.h"
#include "tools/cli.h"

#include <stdlib.h>

bool catalog_open(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    enum folder_state state = folder_check();
    if (state == FOLDER_UNSET)
        cli_fail("there is no cache folder: set CLSHIM_CACHE_DIR or HOME");
    if (state == FOLDER_UNSET || state == FOLDER_UNSAFE)
        return false;
    if (!store_list(&catalog->items, &catalog->count)) {
        cli_fail("cannot list %s: %m", settings.cache_dir);
        catalog_close(catalog);
        return false;
    }
    for (size_t i = 0; i < catalog->count; i++)
        catalog->bytes += catalog->items[i].size;
    return true;
}

void catalog_close(struct catalog *catalog)
{
    free(catalog->items);
}

enum entry_state catalog_read(const struct store_item *item, struct buffer *entry)
{
    char path[PATH_MAX];
    return store_path(item->key, path) ? store_read_file(path, item->key, entry) : ENTRY_ABSENT;
}
