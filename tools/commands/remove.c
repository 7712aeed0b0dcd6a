#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>

struct request {
    bool json;
    GArray *keys; /* of struct span */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == CLI_KEY_JSON) {
        request->json = true;
    } else if (key == ARGP_KEY_ARG) {
        struct span start = catalog_parse_key(state, argument);
        g_array_append_val(request->keys, start);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a key; `clshim list` shows them");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int remove_named(struct catalog *catalog, const struct request *request)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    bool all_found = true;
    for (guint i = 0; i < request->keys->len; i++) {
        const struct store_item *item = catalog_find(catalog, g_array_index(request->keys, struct span, i));
        if (item)
            g_hash_table_add(named, (void *)item);
        all_found &= item != NULL;
    }
    if (!all_found)
        return cli_fail("nothing removed");
    struct usage_pruned done = {.entries = catalog->count, .bytes = catalog->bytes};
    for (size_t i = 0; i < catalog->count; i++) {
        const struct store_item *item = &catalog->items[i];
        if (!g_hash_table_contains(named, item))
            continue;
        /* Or a worker would bring the entry back. */
        store_remove_pending(item->key);
        if (store_remove(item->key)) {
            usage_count_removed(&done, item->size);
        } else {
            cli_fail("cannot remove %s: %m", digest_text(item->key).text);
            done.failed = true;
        }
    }
    return catalog_print_pruned(done, request->json);
}

int command_remove(int argc, char **argv)
{
    static const struct argp_option options[] = {CLI_OPTION_JSON, {0}};
    static const struct argp argp = {
        options, parse_option, "KEY...",
        .doc =
            "Remove entries. The start of a key is enough.\vIf a key names no entry, or several, nothing is "
            "removed and the exit status is 1. Copies in shared folders and on the remote server stay."};
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(struct span));
    struct request request = {.keys = keys};
    cli_parse(&argp, argc, argv, &request);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    int status = remove_named(&catalog, &request);
    catalog_close(&catalog);
    return status;
}
