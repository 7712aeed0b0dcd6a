#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/launcher.h"

#include <stdlib.h>

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name an application");
    if (key != ARGP_KEY_ARGS)
        return ARGP_ERR_UNKNOWN;
    *(char ***)state->input = state->argv + state->next;
    return 0;
}

int command_run(int argc, char **argv)
{
    static const struct argp argp = {
        .parser = parse_option,
        .args_doc = "-- APP [ARGUMENT...]",
        .doc = "Run an application with libclshim.so preloaded. The exit status and signals are its own.",
    };
    char **application = NULL;
    cli_parse(&argp, argc, argv, &application);
    return launcher_preload() ? launcher_exec(application) : EXIT_FAILURE;
}
