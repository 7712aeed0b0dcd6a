#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

struct request {
    bool json;
    bool remove;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key != 'r' && key != CLI_KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(key == 'r' ? &request->remove : &request->json) = true;
    return 0;
}

static enum reason check(const struct store_item *item)
{
    struct buffer entry = {0};
    enum reason state = catalog_read(item, &entry);
    buffer_free(&entry);
    return state;
}

int command_verify(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"remove", 'r', NULL, 0, "Remove the damaged entries", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc =
            "Check every entry against its checksum.\vThe exit status is 1 if a damaged entry is left, or "
            "one cannot be read. Such an entry does no harm: it is a miss, and the next build replaces it."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    json_t *damaged = json_array();
    json_auto_t *unreadable = json_array();
    size_t valid = 0, newer = 0, removed = 0;
    for (const struct store_item *item = catalog.items; item < catalog.items + catalog.count; item++) {
        enum reason state = check(item);
        valid += state == REASON_NONE;
        newer += state == REASON_NEWER_FORMAT;
        if (state == REASON_UNREADABLE) {
            json_array_append_new(unreadable, json_string(digest_text(item->key).text));
            cli_fail("%s: unreadable: %s", digest_text(item->key).text, reason_row(state)->explanation);
        }
        if (state != REASON_DAMAGED)
            continue;
        json_array_append_new(damaged, json_string(digest_text(item->key).text));
        if (!request.json)
            printf("%s: damaged\n", digest_text(item->key).text);
        if (request.remove)
            store_remove(item->key);
        removed += request.remove && check(item) == REASON_ABSENT;
    }
    size_t count = json_array_size(damaged);
    if (request.json)
        cli_print_json(json_pack("{s:I, s:O, s:I, s:I, s:O}", "valid", (json_int_t)valid, "damaged", damaged,
                                 "removed", (json_int_t)removed, "newer_format", (json_int_t)newer,
                                 "unreadable", unreadable));
    else
        printf("%zu valid, %zu damaged, %zu removed, %zu of a newer format\n", valid, count, removed, newer);
    json_decref(damaged);
    catalog_close(&catalog);
    return count > removed || json_array_size(unreadable) ? EXIT_FAILURE : EXIT_SUCCESS;
}
