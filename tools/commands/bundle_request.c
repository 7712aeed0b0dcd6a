#include "tools/commands/bundle_request.h"

#include "base/settings.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"

#include <string.h>

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct bundle_request *request = state->input;
    switch (key) {
    case CLI_KEY_JSON:
        request->json = true;
        return 0;
    case ARGP_KEY_ARG:
        if (request->file)
            return ARGP_ERR_UNKNOWN;
        request->file = argument;
        request->piped = strcmp(argument, "-") == 0;
        return 0;
    case ARGP_KEY_END:
        if (!request->file || !*request->file)
            argp_error(state, "name a file, or - for a pipe");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

struct bundle_request bundle_parse_request(const char *help, int argc, char **argv)
{
    static const struct argp_option options[] = {CLI_OPTION_JSON, {0}};
    struct bundle_request request = {0};
    cli_parse(&(struct argp){options, parse_option, "FILE", .doc = help}, argc, argv, &request);
    return request;
}

bool bundle_prepare(struct bundle_request *request)
{
    static struct secret secret;
    /* A default that stands in for a mistyped value could mean no key, or a limit that evicts too much. */
    if (commands_wrong_settings) {
        cli_fail("nothing done: correct the setting first");
        return false;
    }
    if (!catalog_check())
        return false;
    if (!settings.remote_key_file)
        return true;
    struct buffer problem = {0};
    if (secret_load(&secret, &problem))
        request->secret = &secret;
    else
        cli_fail("%s", buffer_span(&problem).data);
    buffer_free(&problem);
    return request->secret != NULL;
}
