#include "base/settings.h"
#include "store/counters.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <glib.h>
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

static void add_to(json_t *object, struct span name, uint64_t amount)
{
    g_autofree char *key = g_utf8_make_valid(name.data, (gssize)name.size);
    amount += (uint64_t)json_integer_value(json_object_get(object, key));
    if (amount)
        json_object_set_new(object, key, json_integer((json_int_t)amount));
}

static json_t *add_named(json_t *object, const struct counters *totals, const char *prefix)
{
    for (struct span rest = buffer_span(&totals->others), line, name; span_split(&rest, "\n", &line);) {
        g_autofree char *plain =
            span_split(&line, " ", &name) && span_starts_with(name, prefix)
                ? g_uri_unescape_segment(name.data + strlen(prefix), name.data + name.size, NULL)
                : NULL;
        if (plain)
            add_to(object, span_of_text(plain), strtoull(line.data, NULL, 10));
    }
    return object;
}

/* By name, since another version may have counted reasons that this one does not know. */
static json_t *bypasses_by_reason(const struct counters *totals)
{
    json_t *reasons = json_object();
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        add_to(reasons, span_of_text(reason_row(reason)->name),
               totals->values[COUNTER_BYPASSES_FOR + reason]);
    return add_named(reasons, totals, COUNTER_BYPASS_PREFIX);
}

static void print_json(const struct counters *totals, size_t entries, uint64_t bytes)
{
    json_t *all = json_object();
    for (enum counter counter = 0; counter < COUNTER_BYPASSES_FOR; counter++)
        json_object_set_new(all, counters_name(counter), json_integer((json_int_t)totals->values[counter]));
    json_object_set_new(all, "saved_ns_by_application",
                        add_named(json_object(), totals, COUNTER_SAVED_PREFIX));
    json_object_update_new(all, json_pack("{s:o, s:I, s:I, s:I, s:o}", "bypass_reasons",
                                          bypasses_by_reason(totals), "entries", (json_int_t)entries, "bytes",
                                          (json_int_t)bytes, "max_bytes", (json_int_t)settings.cache_max_size,
                                          "cache_dir", cli_json_text(span_of_text(settings.cache_dir))));
    cli_print_json(all);
}

static void print_bypasses(const struct counters *totals)
{
    json_t *reasons = bypasses_by_reason(totals), *count;
    const char *name;
    printf("Bypasses          %" PRIu64 "\n", totals->values[COUNTER_BYPASSES]);
    json_object_foreach (reasons, name, count) {
        const struct reason_row *row = reason_row(reason_named(span_of_text(name)));
        fputs("  ", stdout);
        cli_print_text(span_of_text(name));
        printf("%*s %" JSON_INTEGER_FORMAT "\n", MAX(15 - (int)strlen(name), 0), "",
               json_integer_value(count));
        if (*row->explanation)
            printf("    %s%s%s\n", row->explanation, *row->remedy ? " " : "", row->remedy);
    }
    json_decref(reasons);
}

/* The largest first. */
static void print_applications(const struct counters *totals)
{
    json_t *left = add_named(json_object(), totals, COUNTER_SAVED_PREFIX), *saved;
    while (json_object_size(left)) {
        const char *name, *best = "";
        json_int_t most = LLONG_MIN;
        json_object_foreach (left, name, saved) {
            best = json_integer_value(saved) >= most ? name : best;
            most = MAX(most, json_integer_value(saved));
        }
        fputs("  ", stdout);
        cli_print_text(span_of_text(best));
        printf("%*s %s\n", MAX(15 - (int)g_utf8_strlen(best, -1), 0), "", cli_duration((double)most).text);
        json_object_del(left, best);
    }
    json_decref(left);
}

static void print_text(const struct counters *totals, size_t entries, uint64_t bytes)
{
    const uint64_t *values = totals->values;
    uint64_t hits = values[COUNTER_HITS], builds = hits + values[COUNTER_MISSES] + values[COUNTER_BYPASSES];
    printf("Cache             ");
    cli_print_text(span_of_text(settings.cache_dir));
    printf("\nEntries           %zu, %s of %s\n", entries, cli_size(bytes).text,
           cli_size(settings.cache_max_size).text);
    printf("Hits              %" PRIu64, hits);
    if (hits)
        printf(" (%.0f%%)", 100.0 * (double)hits / (double)builds);
    if (values[COUNTER_REMOTE_HITS])
        printf(", %" PRIu64 " from the remote", values[COUNTER_REMOTE_HITS]);
    printf("\nMisses            %" PRIu64 "\n", values[COUNTER_MISSES]);
    print_bypasses(totals);
    if (values[COUNTER_OWN_BINARIES])
        printf("Own binaries      %" PRIu64 ", which applications loaded themselves\n",
               values[COUNTER_OWN_BINARIES]);
    printf("Failed builds     %" PRIu64 "\n", values[COUNTER_ERRORS]);
    printf("Compiled          %" PRIu64 "\n", values[COUNTER_COMPILED]);
    printf("Built ahead       %" PRIu64 ", and %" PRIu64 " unused\n", values[COUNTER_BUILT_AHEAD],
           values[COUNTER_AHEAD_UNUSED]);
    printf("Build time saved  %s\n", cli_duration((double)values[COUNTER_SAVED_NS]).text);
    print_applications(totals);
    printf("Kernels recycled  %" PRIu64 "\n", values[COUNTER_KERNELS_RECYCLED]);
    printf("Buffers recycled  %" PRIu64 "\n", values[COUNTER_BUFFERS_RECYCLED]);
}

int command_stats(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"zero", 'z', NULL, 0, "Reset the counters after showing them", 0}, CLI_OPTION_JSON, {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc =
            "Show hits, misses, bypasses by reason, time saved for each application, and the cache's size."};
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    struct catalog catalog;
    if (!catalog_open(&catalog))
        return EXIT_FAILURE;
    struct counters totals;
    bool complete = counters_read(&totals, request.zero);
    (request.json ? print_json : print_text)(&totals, catalog.count, catalog.bytes);
    buffer_free(&totals.others);
    catalog_close(&catalog);
    return complete ? EXIT_SUCCESS
                    : cli_fail("cannot %s all of the counters", request.zero ? "reset" : "read");
}
