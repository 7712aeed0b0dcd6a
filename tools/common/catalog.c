#include "tools/common/catalog.h"

#include "base/settings.h"
#include "store/folder.h"
#include "tools/common/cli.h"
#include "tools/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

bool catalog_check(void)
{
    enum folder_state state = folder_check();
    if (state == FOLDER_UNSET)
        cli_fail("there is no cache folder: set CLSHIM_CACHE_DIR or HOME");
    if (state == FOLDER_UNSET || state == FOLDER_UNSAFE)
        return false;
    if (faccessat(AT_FDCWD, settings.cache_dir, X_OK, AT_EACCESS) == 0 || errno != EACCES)
        return true;
    cli_fail("cannot read %s: %m. %s", settings.cache_dir, reason_row(REASON_UNREADABLE)->remedy);
    return false;
}

void catalog_warn_if_unwritable(void)
{
    bool stores = settings.cache != CACHE_OFF && settings.cache != CACHE_READONLY;
    enum folder_state state = stores ? folder_check() : FOLDER_UNSET;
    if ((state == FOLDER_USABLE && !folder_takes_files()) ||
        (state == FOLDER_MISSING && !paths_is_writable(settings.cache_dir)))
        cli_fail("nothing is stored, since this user cannot write to %s: %m. " CATALOG_WRITE_REMEDY,
                 settings.cache_dir);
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

struct span catalog_parse_key(const struct argp_state *state, const char *argument)
{
    struct span start = span_trim(span_of_text(argument));
    if (!start.size || strspn(start.data, "0123456789abcdefABCDEF") != start.size)
        argp_error(state, "'%s' is not a key; `clshim list` shows them", argument);
    return start;
}

static int by_key(const void *left, const void *right)
{
    const struct store_item *a = left, *b = right;
    return strcmp(digest_text(a->key).text, digest_text(b->key).text);
}

static int compare_start(const void *wanted, const void *item)
{
    const struct span *start = wanted;
    return strncasecmp(start->data, digest_text(((const struct store_item *)item)->key).text, start->size);
}

const struct store_item *catalog_find(struct catalog *catalog, struct span start)
{
    const struct store_item *items = catalog->items, *item = NULL;
    if (catalog->count && !catalog->by_key)
        qsort(catalog->items, catalog->count, sizeof *item, by_key);
    catalog->by_key = true;
    if (catalog->count)
        item = bsearch(&start, items, catalog->count, sizeof *item, compare_start);
    if (!item)
        cli_fail("no entry has the key %.*s", (int)start.size, start.data);
    else if ((item > items && compare_start(&start, item - 1) == 0) ||
             (item + 1 < items + catalog->count && compare_start(&start, item + 1) == 0))
        cli_fail("several keys begin with %.*s", (int)start.size, start.data);
    else
        return item;
    return NULL;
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
