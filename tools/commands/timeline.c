#include "tools/analysis/render/perfetto.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

enum {
    KEY_ALIGN = CLI_KEY_JSON + 1,
};

struct request {
    const char *folder;
    const char *output;
    struct perfetto_view view;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case 'o':
        request->output = argument;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->view.window;
        return 0;
    case KEY_ALIGN:
        request->view.align_hosts = true;
        return 0;
    case ARGP_KEY_ARG:
        if (request->folder)
            argp_error(state, "name one folder, and the file to write with -o");
        request->folder = argument;
        return 0;
    case ARGP_KEY_END:
        if (!request->folder)
            argp_error(state, "name the folder that holds the trace");
        if (!request->output)
            argp_error(state, "name the file to write with -o");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_timeline(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FILE", 0, "The file to write; - is standard output", 0},
        {"align-hosts", KEY_ALIGN, NULL, 0, "Start each host at 0, for hosts whose clocks disagree", 0},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .children = window_options,
        .args_doc = "DIR -o FILE",
        .doc =
            "Write a timeline for Perfetto, with an arrow from each command to its execution.\v"
            "Open the file at https://ui.perfetto.dev. All the traces under DIR are merged, whatever their "
            "process or host. Times count from the first event.",
    };
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    return perfetto_write(request.folder, &request.view, request.output) ? EXIT_SUCCESS : EXIT_FAILURE;
}
