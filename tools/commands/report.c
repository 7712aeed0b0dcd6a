#include "tools/analysis/model/profiler.h"
#include "tools/analysis/model/summary.h"
#include "tools/analysis/render/csv.h"
#include "tools/analysis/render/page.h"
#include "tools/analysis/render/text.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"

enum {
    KEY_CSV = CLI_KEY_JSON + 1,
    KEY_HTML,
    KEY_ALL,
};

struct request {
    const char *folder;
    const char *html;
    const struct csv_table *csv;
    struct window window;
    bool json;
    bool all;
};

static bool html_on_stdout(const struct request *request)
{
    return request->html && strcmp(request->html, "-") == 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case CLI_KEY_JSON:
        request->json = true;
        return 0;
    case KEY_CSV:
        if (!(request->csv = csv_find_table(argument ?: "kernels")))
            argp_error(state, "no table '%s'; --csv takes " CSV_TABLES, argument);
        return 0;
    case KEY_HTML:
        request->html = argument;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->window;
        return 0;
    case KEY_ALL:
        request->all = true;
        return 0;
    case ARGP_KEY_ARG:
        if (request->folder && request->csv)
            argp_error(state,
                       "name one folder; a table is chosen as --csv=TABLE, and goes to standard output");
        if (request->folder)
            argp_error(state, "name one folder; all the traces under it are merged");
        request->folder = argument;
        return 0;
    case ARGP_KEY_END:
        if (!request->folder)
            argp_error(state, "name the folder that holds the trace");
        if (request->json + (request->csv != NULL) + html_on_stdout(request) > 1)
            argp_error(state, "only one of --json, --csv and --html=- can go to standard output");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_report(int argc, char **argv)
{
    static const struct argp_option options[] = {
        CLI_OPTION_JSON,
        {"csv", KEY_CSV, "TABLE", OPTION_ARG_OPTIONAL,
         "Print a table as CSV: " CSV_TABLES " (default: kernels)", 0},
        {"html", KEY_HTML, "FILE", 0, "Also write a self-contained page with charts", 0},
        {"all", KEY_ALL, NULL, 0, "Print every finding and table, and not only one screen", 0},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .children = window_options,
        .args_doc = "DIR",
        .doc = "Say what bounds a run, where its time went, and what to change.\v"
               "All the traces under DIR are merged, whatever their process or host. The exit status is 1 if "
               "there are no clshim events or a trace is damaged; findings do not change it.",
    };
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    struct profile *profile = profiler_read(request.folder, &request.window);
    if (!profile)
        return EXIT_FAILURE;

    json_t *report = summary_of(profile, request.folder);
    if (request.json)
        cli_print_json(json_incref(report));
    else if (request.csv)
        csv_print(report, request.csv);
    else if (!html_on_stdout(&request))
        text_print_report(report, request.all);
    bool written = !request.html || page_write(request.html, profile, report);
    bool whole = playback_conclude(&profile->totals);
    json_decref(report);
    profile_free(profile);
    return written && whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
