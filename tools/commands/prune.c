#include "base/settings.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/common/quantity.h"
#include "tools/worker/scratch.h"

#include <stdlib.h>

#define DAY (24 * 3600 * SECOND)

struct request {
    bool json;
    uint64_t limit;
    uint64_t used_before;
};

static bool parse_days(const char *text, uint64_t *used_before)
{
    double days;
    if (!quantity_parse_days(text, &days))
        return false;
    double age = days * (double)DAY;
    uint64_t now = clock_wall();
    *used_before = age < (double)now ? now - (uint64_t)age : 0;
    return true;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 's' && !settings_parse_size(span_of_text(argument), &request->limit))
        argp_error(state, "--max-size takes a size such as 500M, not '%s'", argument);
    if (key == 'u' && !parse_days(argument, &request->used_before))
        argp_error(state, "--unused takes a number of days, not '%s'", argument);
    request->json |= key == CLI_KEY_JSON;
    return key == 's' || key == 'u' || key == CLI_KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

int command_prune(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"max-size", 's', "SIZE", 0, "The limit, instead of CLSHIM_CACHE_MAX_SIZE", 0},
        {"unused", 'u', "DAYS", 0, "Also remove entries not used for this long", 0},
        CLI_OPTION_JSON,
        {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc = "Remove the least recently used entries until the cache is within its "
               "limit, and what killed processes left behind."};
    struct request request = {.limit = settings.cache_max_size};
    cli_parse(&argp, argc, argv, &request);
    /* The default that stands in for a mistyped limit may be far below what was meant. */
    if (commands_wrong_settings)
        return cli_fail("nothing removed: correct the setting first");
    if (!catalog_check())
        return EXIT_FAILURE;
    scratch_sweep();
    return catalog_print_pruned(usage_prune(request.limit, request.used_before), request.json);
}
