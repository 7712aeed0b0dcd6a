#include "base/files.h"
#include "base/settings.h"
#include "store/counters.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/common/launcher.h"
#include "tools/session/application.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct request {
    bool stats;
    char **application;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 's')
        request->stats = true;
    else if (key == ARGP_KEY_ARGS)
        request->application = state->argv + state->next;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name an application");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void print_stats(const struct counters_run *run)
{
    static const char *const words[][2] = {[COUNTER_HITS] = {"hit", "hits"},
                                           [COUNTER_MISSES] = {"miss", "misses"},
                                           [COUNTER_BYPASSES] = {"bypass", "bypasses"},
                                           [COUNTER_ERRORS] = {"failed", "failed"},
                                           [COUNTER_COMPILED] = {"compiled", "compiled"}};
    /* One write, so that the lines of a parallel job's ranks do not mix. */
    g_autoptr(GString) text = g_string_new("clshim:");
    for (enum counter counter = 0; counter < COUNT_OF(words); counter++) {
        uint64_t count = run->values[counter];
        g_string_append_printf(text, " %" PRIu64 " %s,", count, words[counter][count != 1]);
    }
    uint64_t ahead = run->values[COUNTER_BUILT_AHEAD], unused = run->values[COUNTER_AHEAD_UNUSED];
    if (ahead || unused)
        g_string_append_printf(text, " %" PRIu64 " built ahead, %" PRIu64 " %s unused,", ahead, unused,
                               unused == 1 ? "guess" : "guesses");
    g_string_append_printf(text, " %s saved\n", cli_duration((double)run->values[COUNTER_SAVED_NS]).text);
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        const struct reason_row *row = reason_row(reason);
        uint64_t count = run->values[COUNTER_BYPASSES_FOR + reason];
        if (count)
            g_string_append_printf(text, "clshim: %" PRIu64 " x %s: %s%s%s\n", count, row->name,
                                   row->explanation, *row->remedy ? " " : "", row->remedy);
    }
    fputs(text->str, stderr);
    if (run->values[COUNTER_MISSES] || run->values[COUNTER_BYPASSES])
        catalog_warn_if_unwritable();
}

/* The application is a child here, since someone has to outlive it and print. */
static int run_with_stats(char **application)
{
    struct counters_run run = {.magic = COUNTERS_RUN_MAGIC};
    g_autofree char *folder = realpath(g_get_tmp_dir(), NULL);
    g_autofree char *path = g_strdup_printf("%s/clshim-run-XXXXXX", folder ?: g_get_tmp_dir());
    int fd = mkostemp(path, O_CLOEXEC), failure = EXIT_FAILURE, status = -1;
    if (fd >= 0 && files_write(fd, 0, span_of(&run, sizeof run))) {
        setenv(SETTINGS_RUN_FILE, path, 1);
        status = application_run(application, &failure);
    } else {
        cli_fail("--stats cannot write its file in %s: %m; name another folder in TMPDIR", g_get_tmp_dir());
    }
    if (fd < 0)
        return failure;
    unlink(path);
    /* The exit status is the application's, even if nobody reads stderr any more. */
    signal(SIGPIPE, SIG_IGN);
    if (status != -1 && pread(fd, &run, sizeof run, 0) == sizeof run) {
        print_stats(&run);
        /* This run may be part of another. */
        counters_join_run();
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            counters_add(counter, run.values[counter]);
    }
    close(fd);
    return status == -1 ? failure : application_pass_on(status);
}

int command_run(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"stats", 's', NULL, 0,
         "When it ends, print this run's hits, misses, bypasses and time saved on stderr", 0},
        {0}};
    static const struct argp argp = {
        options,
        parse_option,
        "-- APP [ARGUMENT...]",
        .doc = "Run an application with libclshim.so preloaded. The exit status and signals are its own.",
    };
    struct request request = {0};
    cli_parse(&argp, argc, argv, &request);
    if (!launcher_preload())
        return EXIT_FAILURE;
    return request.stats ? run_with_stats(request.application) : launcher_exec(request.application);
}
