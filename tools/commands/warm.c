#include "base/clock.h"
#include "base/settings.h"
#include "store/store.h"
#include "tools/ahead/budget.h"
#include "tools/ahead/crew.h"
#include "tools/ahead/recipes.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/common/quantity.h"
#include "tools/remote/service.h"
#include "tools/remote/upload.h"
#include "tools/worker/warming.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BAR_WIDTH 30
/* Where no terminal shows a bar, a line this often. */
#define LINE_INTERVAL (5 * SECOND)

_Static_assert(sizeof(struct warming) <= CREW_MAX_REPORT, "a helper can report it");

/* Helpers inherit both. */
static struct {
    bool json;
    size_t jobs;
    const char *device;
    struct recipes_filter filter;
} request;
static GArray *items;

/* A time ago, or a local date with or without a time of day. */
static bool parse_since(const char *text, uint64_t *since)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S",
                                          "%Y-%m-%dT%H:%M:%S"};
    g_autofree char *plain = g_strstrip(g_strdup(text));
    double ago;
    if (quantity_parse_duration(plain, 24 * 3600e9, &ago)) {
        *since = clock_wall() - MIN((uint64_t)ago, clock_wall() - 1);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(plain, formats[i], &date);
        time_t seconds = rest && !*rest ? mktime(&date) : 0;
        *since = (uint64_t)seconds * SECOND;
        if (seconds > 0)
            return seconds <= time(NULL);
    }
    return false;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    char *end;
    switch (key) {
    case 'j':
        request.jobs = strtoul(argument, &end, 10);
        if (*end || request.jobs < 1 || request.jobs > SETTINGS_JOBS_MAX)
            argp_error(state, "--jobs takes a number from 1 to %d, not '%s'", SETTINGS_JOBS_MAX, argument);
        return 0;
    case 'd':
        request.device = argument;
        return 0;
    case 'a':
        request.filter.application = basename(g_strstrip(argument));
        return 0;
    case 's':
        if (!parse_since(argument, &request.filter.used_since))
            argp_error(state,
                       "--since takes a time such as 7d or 12h, or a past date such as 2026-01-31, not '%s'",
                       argument);
        return 0;
    case CLI_KEY_JSON:
        request.json = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* In a helper. The task is an item's index. */
static void serve(struct span task, void *report)
{
    /* Compilers chatter on both streams. */
    int quiet = open("/dev/null", O_WRONLY);
    dup2(quiet, STDOUT_FILENO);
    if (!settings.log)
        dup2(quiet, STDERR_FILENO);
    close(quiet);
    size_t index;
    memcpy(&index, task.data, sizeof index);
    const struct recipes_item *item = &g_array_index(items, struct recipes_item, index);
    struct buffer entry = {0};
    if (store_read_file(item->path, item->key, &entry) == REASON_NONE)
        warming_run(buffer_span(&entry), item->used, request.device, report);
    buffer_free(&entry);
}

static void show_progress(size_t done, size_t total)
{
    static uint64_t last_line;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', done * BAR_WIDTH / MAX(total, 1));
    last_line = last_line ?: clock_now();
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r[%-*s] %zu/%zu%s", BAR_WIDTH, bar, done, total, done == total ? "\n" : "");
    } else if (!request.json && clock_now() - last_line >= LINE_INTERVAL) {
        fprintf(stderr, "%zu/%zu\n", done, total);
        last_line = clock_now();
    }
}

/* Someone waits, so it takes all of its processors, and up to half of the free memory and threads. */
static size_t count_jobs(void)
{
    size_t gpu = budget_gpu_helpers("") ?: SIZE_MAX, host = budget_helpers();
    size_t most = settings.jobs == SETTINGS_JOBS_AUTO ? SETTINGS_JOBS_MAX : (size_t)settings.jobs;
    return MAX(MIN(MIN((size_t)(budget_processors() + 0.5), most), MIN(host, gpu) / 2), 1);
}

/* Drivers read their variables once, so a helper serves only recipes that have the same. */
static struct helper *find_helper(struct crew *crew, uint64_t variables)
{
    for (size_t i = crew->count; i-- > 0;) {
        if (crew->helpers[i]->state == HELPER_IDLE && crew->helpers[i]->label == variables)
            return crew->helpers[i];
        if (crew->helpers[i]->state != HELPER_BUSY)
            crew_dismiss(crew, crew->helpers[i]);
    }
    return crew->count < request.jobs ? crew_hire(crew) : NULL;
}

static void run_all(struct warming *results)
{
    struct crew crew = {.serve = serve};
    for (size_t started = 0, done = 0; done < items->len;) {
        show_progress(done, items->len);
        const struct recipes_item *next = &g_array_index(items, struct recipes_item, started);
        struct helper *helper = started < items->len ? find_helper(&crew, next->variables) : NULL;
        if (helper) {
            helper->label = next->variables;
            helper->task = &results[started];
            crew_give(helper, span_of(&started, sizeof started));
            started++;
        } else if (started == done) {
            g_strlcpy(results[started++].why, "cannot start a process", sizeof results->why);
            done++;
        } else if ((helper = crew_wait(&crew, -1, LINE_INTERVAL / MILLISECOND))) {
            if (helper->task)
                memcpy(helper->task, helper->report, sizeof *results);
            done += helper->task != NULL;
            helper->task = NULL;
            if (helper->state == HELPER_DEAD)
                crew_dismiss(&crew, helper);
        }
    }
    show_progress(items->len, items->len);
    crew_end(&crew);
}

/* A recipe counts as failed only if no device took it: few programs suit every driver. */
static int print_totals(const GArray *list, const struct warming *results, bool json)
{
    json_int_t built = 0, present = 0, unsuited = 0, failed = 0;
    for (size_t i = 0; i < list->len; i++) {
        bool served = results[i].built || results[i].present;
        built += results[i].built;
        present += results[i].present;
        unsuited += served ? results[i].failed : 0;
        failed += !served;
        if (!served)
            cli_fail("%s: %s", digest_text(g_array_index(list, struct recipes_item, i).key).text,
                     *results[i].why ? results[i].why : "the driver crashed, or the entry is gone");
    }
    if (json)
        cli_print_json(json_pack("{s:I, s:I, s:I, s:I, s:I}", "recipes", (json_int_t)list->len, "built",
                                 built, "up_to_date", present, "unsuited", unsuited, "failed", failed));
    else
        printf("Recipes: %u. Built: %lld. Up to date: %lld. Not for some device: %lld. Failed: %lld.\n",
               list->len, built, present, unsuited, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_warm(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"app", 'a', "NAME", 0, "Only what this application built, as `clshim list` names it", 0},
        {"since", 's', "TIME", 0, "Only what was used since then: 7d, 12h, 2026-01-31", 0},
        {"device", 'd', "TEXT", 0, "Only for devices whose name holds this", 0},
        {"jobs", 'j', "N", 0, "Builds at a time (one for each processor)", 0},
        CLI_OPTION_JSON,
        {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc =
            "Build the cache's recipes for the drivers present, so that after an upgrade the first run is a "
            "hit.\vWithout --since, a source that a later edit has replaced is left out. The exit status is "
            "1 "
            "if a recipe could be built for no device."};
    cli_parse(&argp, argc, argv, NULL);
    if (!catalog_check())
        return EXIT_FAILURE;
    if (settings.cache == CACHE_OFF || settings.cache == CACHE_READONLY)
        return cli_fail("CLSHIM_CACHE does not allow new entries");
    size_t abandoned = 0;
    items = recipes_choose(request.filter, &abandoned);
    struct warming *results = g_new0(struct warming, items->len + 1);
    service_start();
    if (items->len) {
        request.jobs = request.jobs ?: count_jobs();
        run_all(results);
    } else if (request.filter.application && !request.filter.used_since) {
        cli_fail("no entry was built by '%s'; `clshim list` shows the applications",
                 request.filter.application);
    }
    int status = print_totals(items, results, request.json);
    if (abandoned && !request.json)
        printf("Left out %zu that later edits have replaced.\n", abandoned);
    size_t waiting = upload_flush(UINT64_MAX);
    if (waiting)
        cli_fail("%zu entries wait to be uploaded; `clshim doctor` checks the remote", waiting);
    g_free(results);
    g_array_unref(items);
    return status;
}
