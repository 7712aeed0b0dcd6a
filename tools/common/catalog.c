#include "tools/common/catalog.h"

#include "base/settings.h"
#include "store/folder.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

bool catalog_check(void)
{
    enum folder_state state = folder_check();
    if (state == FOLDER_UNSET)
        cli_fail("there is no cache folder: set CLSHIM_CACHE_DIR or HOME");
    return state != FOLDER_UNSET && state != FOLDER_UNSAFE;
}

bool catalog_open(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    if (!catalog_check())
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

enum reason catalog_read(const struct store_item *item, struct buffer *entry)
{
    char path[PATH_MAX];
    return store_path(item->key, path) ? store_read_file(path, item->key, entry) : REASON_ABSENT;
}

int catalog_print_pruned(struct usage_pruned pruned, bool json)
{
    if (json)
        cli_print_json(json_pack("{s:I, s:I, s:I, s:I, s:I}", "entries_removed",
                                 (json_int_t)pruned.entries_removed, "bytes_removed",
                                 (json_int_t)pruned.bytes_removed, "orphans_removed",
                                 (json_int_t)pruned.orphans_removed, "entries", (json_int_t)pruned.entries,
                                 "bytes", (json_int_t)pruned.bytes));
    else
        printf("Entries removed: %zu (%s). Left: %zu (%s).\n", pruned.entries_removed,
               cli_size(pruned.bytes_removed).text, pruned.entries, cli_size(pruned.bytes).text);
    return pruned.failed ? cli_fail("some entries in %s could not be removed", settings.cache_dir)
                         : EXIT_SUCCESS;
}
