#include "base/clock.h"
#include "base/files.h"
#include "tools/analysis/model/document.h"
#include "tools/analysis/model/profiler.h"
#include "tools/analysis/model/summary.h"
#include "tools/analysis/read/logbook.h"
#include "tools/analysis/render/comparison.h"
#include "tools/commands/commands.h"
#include "tools/common/quantity.h"

#define LARGEST_SAVED_REPORT (64 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    KEY_MIN_TIME = CLI_KEY_JSON + 1,
};

struct request {
    const char *paths[2];
    struct tolerance tolerance;
    bool json;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case CLI_KEY_JSON:
        request->json = true;
        return 0;
    case 't':
        if (!quantity_parse_percent(argument, &request->tolerance.percent))
            argp_error(state, "'%s' is not a percentage; write it as 10 or 2.5%%", argument);
        return 0;
    case KEY_MIN_TIME:
        if (!quantity_parse_duration(argument, MILLISECOND, &request->tolerance.ns))
            argp_error(state, "'%s' is not a time; write it as 5ms or 200us", argument);
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num < 2)
            request->paths[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 2)
            argp_error(state, "name two traces: the one before, and the one after");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static json_t *parse_saved_report(const char *path, struct span text)
{
    size_t skip = span_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t error;
    json_auto_t *report = json_loadb(text.size ? text.data + skip : "", text.size - skip, 0, &error);
    if (!report)
        cli_fail("%s is neither a trace's folder nor JSON (line %d: %s)", path, error.line, error.text);
    else if (strcmp(document_text(report, "format"), DOCUMENT_FORMAT) != 0)
        cli_fail("%s was not written by `clshim report --json`", path);
    else if (document_number(report, "version") != DOCUMENT_VERSION)
        cli_fail("%s has a newer format; upgrade clshim to read it", path);
    else if (json_is_false(document_get(report, "complete")))
        cli_fail("%s is the report of a damaged trace, or of a run that hung", path);
    else if (json_object_set_new(report, "trace", cli_json_text(span_of_text(path))) == 0)
        return json_incref(report);
    return NULL;
}

static json_t *load_saved_report(const char *path)
{
    struct buffer text = {0};
    json_t *report = NULL;
    if (files_read(path, LARGEST_SAVED_REPORT, &text))
        report = parse_saved_report(path, buffer_span(&text));
    else
        cli_fail("cannot read %s: %m", path);
    buffer_free(&text);
    return report;
}

static json_t *read_trace(const char *path)
{
    struct profile *profile = profiler_read(path, NULL);
    if (!profile)
        return NULL;
    json_auto_t *report = summary_of(profile, path);
    bool whole = playback_conclude(&profile->totals) && !profile->hung_ns;
    if (profile->hung_ns > 0)
        cli_fail("the run in %s hung, and cannot be compared", path);
    profile_free(profile);
    return whole ? json_incref(report) : NULL;
}

/* Part of a trace would pass for an improvement, so a damaged or shortened one gives NULL too. */
static json_t *load_report(const char *path)
{
    json_auto_t *report =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? load_saved_report(path) : read_trace(path);
    if (!logbook_is_cut_short(report))
        return json_incref(report);
    logbook_say_missing(report);
    cli_fail("%s holds only a part of its run, and cannot be compared", path);
    return NULL;
}

int command_diff(int argc, char **argv)
{
    static const struct argp_option options[] = {
        CLI_OPTION_JSON,
        {"threshold", 't', "PERCENT", 0, "A time that grows by more than this has regressed (default: 10)",
         0},
        {"min-time", KEY_MIN_TIME, "TIME", 0, "Ignore growth that adds up to less than this (default: 1ms)",
         0},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "BEFORE AFTER",
        .doc =
            "Compare two traces, and fail if the second is slower.\v"
            "Each is a trace's folder, or a file saved from `clshim report --json`. The exit status is 1 if "
            "something regressed or a trace cannot be read.",
    };
    struct request request = {.tolerance = {.percent = 10, .ns = MILLISECOND}};
    cli_parse(&argp, argc, argv, &request);
    json_auto_t *before = load_report(request.paths[0]);
    json_auto_t *after = before ? load_report(request.paths[1]) : NULL;
    if (!after)
        return EXIT_FAILURE;
    json_auto_t *comparison = comparison_of(before, after, request.tolerance);
    if (request.json)
        cli_print_json(json_incref(comparison));
    else
        comparison_print(comparison);
    return document_number(comparison, "regressions") > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
