#include "base/clock.h"
#include "recipe/record.h"
#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct request {
    struct span key;
    bool json;
    bool source;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == CLI_KEY_JSON || key == 's') {
        *(key == 's' ? &request->source : &request->json) = true;
    } else if (key == ARGP_KEY_ARG && !request->key.data) {
        request->key = span_trim(span_of_text(argument));
        if (!request->key.size || strspn(request->key.data, "0123456789abcdefABCDEF") != request->key.size)
            argp_error(state, "'%s' is not a key; `clshim list` shows them", argument);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a key; `clshim list` shows them");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct store_item *find(const struct catalog *catalog, struct span start)
{
    const struct store_item *found = NULL;
    size_t matches = 0;
    for (const struct store_item *item = catalog->items; item < catalog->items + catalog->count; item++) {
        if (strncasecmp(digest_text(item->key).text, start.data, start.size) == 0) {
            found = item;
            matches++;
        }
    }
    if (matches != 1)
        cli_fail(matches ? "several keys begin with %.*s" : "no entry has the key %.*s", (int)start.size,
                 start.data);
    return matches == 1 ? found : NULL;
}

static void print_text(json_t *description)
{
    const char *name;
    json_t *value;
    json_object_foreach (description, name, value) {
        uint64_t number = (uint64_t)json_integer_value(value);
        bool empty = !number && !json_string_length(value) && !json_array_size(value);
        if (empty || strcmp(name, "source") == 0 || strcmp(name, "device") == 0)
            continue;
        if (strcmp(name, "log") == 0) {
            struct span rest = span_of_text(json_string_value(value)), line;
            for (; span_split(&rest, "\r\n", &line); name = "") {
                printf("%-17s", name);
                cli_print_text(line);
                putchar('\n');
            }
            continue;
        }
        printf("%-17s", strcmp(name, "build_ns") == 0 ? "build_time" : name);
        if (strcmp(name, "used") == 0 || strcmp(name, "created") == 0)
            fputs(cli_date(number * SECOND).text, stdout);
        else if (strcmp(name, "build_ns") == 0)
            fputs(cli_duration((double)number).text, stdout);
        else
            describe_print_value(value);
        putchar('\n');
    }
}

static int show(const struct store_item *item, struct span entry, const struct request *request)
{
    if (request->source && !request->json) {
        struct span source = fields_find(fields_find(entry_body(entry), RECORD_RECIPE), RECIPE_SOURCE);
        if (!source.data)
            return cli_fail("this entry is of a link or of IL, and has no source of its own");
        fwrite(source.data, 1, source.size, stdout);
        return EXIT_SUCCESS;
    }
    json_t *description = describe_briefly(item, REASON_NONE, entry);
    describe_fully(description, entry);
    if (request->json)
        cli_print_json(json_incref(description));
    else
        print_text(description);
    json_decref(description);
    return EXIT_SUCCESS;
}

int command_show(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"source", 's', NULL, 0, "Print only the source", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {
        options, parse_option, "KEY",
        .doc = "Show what an entry was built from. The start of its key is enough."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    int status = EXIT_FAILURE;
    struct buffer entry = {0};
    const struct store_item *item = find(&catalog, request.key);
    enum reason state = item ? catalog_read(item, &entry) : REASON_ABSENT;
    if (state == REASON_NONE)
        status = show(item, buffer_span(&entry), &request);
    else if (item)
        cli_fail("%s: %s", digest_text(item->key).text, reason_row(state)->name);
    buffer_free(&entry);
    catalog_close(&catalog);
    return status;
}
