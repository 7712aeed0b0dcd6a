#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KERNELS_SHOWN 3
#define APPLICATION_WIDTH 15
#define ROWS_ON_A_TERMINAL 50

struct request {
    bool json;
    size_t limit; /* 0 if none was given */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'n')
        request->limit = cli_parse_count(state, "--limit", argument);
    request->json |= key == CLI_KEY_JSON;
    return key == 'n' || key == CLI_KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

static void print_row(const struct store_item *item, enum reason state, const json_t *description)
{
    printf("%s  %9s  %s  ", digest_text(item->key).text, cli_size(item->size).text,
           cli_date(item->used).text);
    if (state != REASON_NONE) {
        puts(reason_row(state)->name);
        return;
    }
    struct span application =
        span_of_text(json_string_value(json_object_get(description, "application")) ?: "-");
    cli_print_text(application);
    printf("%*s  ", application.size < APPLICATION_WIDTH ? APPLICATION_WIDTH - (int)application.size : 0, "");
    describe_print_value(json_object_get(description, "device"));
    const json_t *kernels = json_object_get(description, "kernels");
    size_t count = json_array_size(kernels);
    fputs(count ? ": " : ": no kernels", stdout);
    for (size_t i = 0; i < count && i < KERNELS_SHOWN; i++) {
        fputs(i ? ", " : "", stdout);
        describe_print_value(json_array_get(kernels, i));
    }
    if (count > KERNELS_SHOWN)
        printf(" and %zu more", count - KERNELS_SHOWN);
    puts(json_is_true(json_object_get(description, "outdated")) ? " (outdated: run `clshim warm`)" : "");
}

int command_list(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"limit", 'n', "N", 0, "How many to list, or 'all' (50 as text on a terminal, else all)", 0},
        CLI_OPTION_JSON,
        {0}};
    static const struct argp argp = {options, parse_option,
                                     .doc = "List the entries, most recently used first."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    bool json = request.json;
    size_t limit = request.limit ?: !json && isatty(STDOUT_FILENO) ? ROWS_ON_A_TERMINAL : SIZE_MAX;
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    json_t *all = json ? json_array() : NULL;
    size_t shown = catalog.count < limit ? catalog.count : limit;
    if (!json)
        printf(catalog.count ? "%-32s  %9s  %-19s  %-*s  %s\n" : "The cache is empty.\n", "KEY", "SIZE",
               "LAST USED", APPLICATION_WIDTH, "APPLICATION", "DEVICE: KERNELS");
    for (const struct store_item *item = catalog.items; item < catalog.items + shown; item++) {
        struct buffer entry = {0};
        enum reason state = catalog_read(item, &entry);
        json_t *description = describe_briefly(item, state, buffer_span(&entry));
        if (json)
            json_array_append(all, description);
        else
            print_row(item, state, description);
        json_decref(description);
        buffer_free(&entry);
    }
    if (json)
        cli_print_json(json_pack("{s:o, s:I}", "entries", all, "total", (json_int_t)catalog.count));
    else if (shown < catalog.count)
        printf("(and %zu more: --limit all shows them)\n", catalog.count - shown);
    catalog_close(&catalog);
    return EXIT_SUCCESS;
}
