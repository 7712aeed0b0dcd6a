#include "tools/commands/commands.h"
#include "tools/commands/describe.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <stdio.h>
#include <stdlib.h>

#define KERNELS_SHOWN 3

static void print_row(const struct store_item *item, enum reason state, const json_t *description)
{
    printf("%s  %9s  %s  ", digest_text(item->key).text, cli_size(item->size).text,
           cli_date(item->used).text);
    if (state != REASON_NONE) {
        puts(reason_row(state)->name);
        return;
    }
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
    putchar('\n');
}

int command_list(int argc, char **argv)
{
    bool json = cli_parse_json_only("List the entries, most recently used first.", argc, argv);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    json_t *all = json ? json_array() : NULL;
    if (!json)
        printf(catalog.count ? "%-32s  %9s  %-19s  %s\n" : "The cache is empty.\n", "KEY", "SIZE",
               "LAST USED", "DEVICE: KERNELS");
    for (const struct store_item *item = catalog.items; item < catalog.items + catalog.count; item++) {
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
        cli_print_json(json_pack("{s:o}", "entries", all));
    catalog_close(&catalog);
    return EXIT_SUCCESS;
}
