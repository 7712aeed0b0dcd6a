#include "base/settings.h"
#include "store/counters.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct request {
    bool json;
    bool zero;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key != 'z' && key != CLI_KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(key == 'z' ? &request->zero : &request->json) = true;
    return 0;
}

static const char *bypass_reason(const struct counter *counter)
{
    bool is_reason = span_starts_with(span_of_text(counter->name), COUNTER_BYPASS_PREFIX);
    return is_reason ? counter->name + strlen(COUNTER_BYPASS_PREFIX) : NULL;
}

static void print_json(const struct counters *totals, size_t entries, uint64_t bytes)
{
    static const char *const names[] = {"hits",   "remote_hits", "misses",          "bypasses",
                                        "errors", "saved_ns",    "kernels_recycled"};
    json_t *all = json_object(), *reasons = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_object_set_new(all, names[i], json_integer((json_int_t)counters_value(totals, names[i])));
    for (const struct counter *counter = totals->items; counter < totals->items + totals->count; counter++) {
        if (bypass_reason(counter))
            json_object_set_new(reasons, bypass_reason(counter), json_integer((json_int_t)counter->value));
    }
    json_object_update_new(all, json_pack("{s:o, s:I, s:I, s:I, s:o}", "bypass_reasons", reasons, "entries",
                                          (json_int_t)entries, "bytes", (json_int_t)bytes, "max_bytes",
                                          (json_int_t)settings.cache_max_size, "cache_dir",
                                          cli_json_text(span_of_text(settings.cache_dir))));
    cli_print_json(all);
}

static void print_text(const struct counters *totals, size_t entries, uint64_t bytes)
{
    uint64_t hits = counters_value(totals, "hits"), misses = counters_value(totals, "misses");
    uint64_t bypasses = counters_value(totals, "bypasses"), remote = counters_value(totals, "remote_hits");
    printf("Cache             ");
    cli_print_text(span_of_text(settings.cache_dir));
    printf("\nEntries           %zu, %s of %s\n", entries, cli_size(bytes).text,
           cli_size(settings.cache_max_size).text);
    printf("Hits              %" PRIu64, hits);
    if (hits)
        printf(" (%.0f%%)", 100.0 * (double)hits / (double)(hits + misses + bypasses));
    if (remote)
        printf(", %" PRIu64 " from the remote", remote);
    printf("\nMisses            %" PRIu64 "\nBypasses          %" PRIu64 "\n", misses, bypasses);
    for (const struct counter *counter = totals->items; counter < totals->items + totals->count; counter++) {
        if (bypass_reason(counter))
            printf("  %-15s %" PRIu64 "\n", bypass_reason(counter), counter->value);
    }
    printf("Failed builds     %" PRIu64 "\n", counters_value(totals, "errors"));
    printf("Build time saved  %s\n", cli_duration((double)counters_value(totals, "saved_ns")).text);
    printf("Kernels recycled  %" PRIu64 "\n", counters_value(totals, "kernels_recycled"));
}

int command_stats(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"zero", 'z', NULL, 0, "Reset the counters after showing them", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc = "Show hits, misses, bypasses by reason, time saved and the cache's size."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    struct counters totals;
    bool complete = counters_read(&totals, request.zero);
    (request.json ? print_json : print_text)(&totals, catalog.count, catalog.bytes);
    catalog_close(&catalog);
    return complete ? EXIT_SUCCESS
                    : cli_fail("cannot %s all of the counters", request.zero ? "reset" : "read");
}
