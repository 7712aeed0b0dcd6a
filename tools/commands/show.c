#include "base/clock.h"
#include "recipe/record.h"
#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

#define LABEL_WIDTH 17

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
        request->key = catalog_parse_key(state, argument);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "name a key; `clshim list` shows them");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_date(const json_t *seconds)
{
    fputs(cli_date((uint64_t)json_integer_value(seconds) * SECOND).text, stdout);
}

static void print_duration(const json_t *ns)
{
    fputs(cli_duration((double)json_integer_value(ns)).text, stdout);
}

static void print_lines(const json_t *text)
{
    struct span rest = span_of_text(json_string_value(text)), line;
    for (bool first = true; span_split(&rest, "\r\n", &line); first = false) {
        if (!first)
            printf("\n%*s", LABEL_WIDTH, "");
        cli_print_text(line);
    }
}

static void print_text(const json_t *description)
{
    static const struct {
        const char *key;
        void (*print)(const json_t *value); /* NULL to print it as it is */
        const char *label;                  /* NULL to use the key */
    } rows[] = {
        {.key = "key"},
        {.key = "state"},
        {.key = "bytes"},
        {.key = "used", .print = print_date},
        {.key = "application"},
        {.key = "step"},
        {.key = "form"},
        {.key = "kernels"},
        {.key = "options"},
        {.key = "created", .print = print_date},
        {.key = "build_ns", .print = print_duration, .label = "build_time"},
        {.key = "directory"},
        {.key = "devices"},
        {.key = "driver"},
        {.key = "driver_digest"},
        {.key = "variables"},
        {.key = "headers"},
        {.key = "embedded_headers"},
        {.key = "inputs"},
        {.key = "binary_bytes"},
        {.key = "shapes"},
        {.key = "carried_files"},
        {.key = "log", .print = print_lines},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const json_t *value = json_object_get(description, rows[i].key);
        if (!json_integer_value(value) && !json_string_length(value) && !json_array_size(value))
            continue;
        printf("%-*s", LABEL_WIDTH, rows[i].label ?: rows[i].key);
        (rows[i].print ?: describe_print_value)(value);
        putchar('\n');
    }
}

static int show(const struct store_item *item, struct span entry, const struct request *request)
{
    if (request->source && !request->json) {
        struct span source = fields_find(fields_find(entry_body(entry), RECORD_RECIPE), RECIPE_SOURCE);
        if (!source.data)
            return cli_fail("this entry was not built from a source of its own");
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
    const struct store_item *item = catalog_find(&catalog, request.key);
    enum reason state = item ? catalog_read(item, &entry) : REASON_ABSENT;
    if (state == REASON_NONE)
        status = show(item, buffer_span(&entry), &request);
    else if (item)
        cli_fail("%s: %s: %s", digest_text(item->key).text, reason_row(state)->name,
                 reason_row(state)->explanation);
    buffer_free(&entry);
    catalog_close(&catalog);
    return status;
}
