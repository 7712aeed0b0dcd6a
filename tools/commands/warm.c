#include "base/settings.h"
#include "recipe/record.h"
#include "tools/commands/commands.h"
#include "tools/common/catalog.h"
#include "tools/common/cli.h"
#include "tools/remote/service.h"
#include "tools/worker/warming.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS 1024
#define BAR_WIDTH 30

struct request {
    bool json;
    long jobs;
    const char *device;
};

struct task {
    char *path;
    struct digest key;
};

struct tasks {
    GArray *list;
    GHashTable *seen;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'j') {
        char *end;
        request->jobs = strtol(argument, &end, 10);
        if (*end || request->jobs < 1 || request->jobs > MAX_JOBS)
            argp_error(state, "--jobs takes a number from 1 to %d, not '%s'", MAX_JOBS, argument);
    }
    request->device = key == 'd' ? argument : request->device;
    request->json |= key == CLI_KEY_JSON;
    return key == 'j' || key == 'd' || key == CLI_KEY_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

/* Entries for other devices, drivers or versions of the headers are one task. */
static struct digest identify_task(struct span body)
{
    struct span manifest = fields_find(body, RECORD_MANIFEST);
    struct digest identity = digest_of(fields_find(body, RECORD_RECIPE));
    bool several_devices = fields_count(manifest, MANIFEST_DEVICE) > 1;
    FIELDS_EACH (field, manifest) {
        if (field.tag == MANIFEST_VARIABLE)
            identity = digest_pair(identity, digest_of(field.value));
        if (field.tag == MANIFEST_DEVICE && several_devices)
            identity = digest_pair(identity, digest_of(fields_find(field.value, PAIR_NAME)));
    }
    bool reads_files =
        fields_find(manifest, MANIFEST_FILE).data || fields_find(manifest, MANIFEST_INPUTS).data;
    return reads_files ? digest_pair(identity, digest_of(fields_find(body, RECORD_DIRECTORY))) : identity;
}

static void add_task(const char *path, struct digest key, void *context)
{
    struct tasks *tasks = context;
    struct buffer entry = {0};
    if (store_read_file(path, key, &entry) == REASON_NONE &&
        fields_find(entry_body(buffer_span(&entry)), RECORD_RECIPE).data &&
        g_hash_table_add(tasks->seen,
                         g_strdup(digest_text(identify_task(entry_body(buffer_span(&entry)))).text)))
        g_array_append_vals(tasks->list, &(struct task){g_strdup(path), key}, 1);
    buffer_free(&entry);
}

static void run_task(const struct task *task, const struct request *request, struct warming *result)
{
    /* Compilers chatter on both streams. */
    int quiet = open("/dev/null", O_WRONLY);
    dup2(quiet, STDOUT_FILENO);
    if (!settings.log)
        dup2(quiet, STDERR_FILENO);
    struct buffer entry = {0};
    if (store_read_file(task->path, task->key, &entry) == REASON_NONE)
        warming_run(buffer_span(&entry), request->device, result);
    _exit(EXIT_SUCCESS);
}

static void show_progress(size_t done, size_t total)
{
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', done * BAR_WIDTH / total);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r[%-*s] %zu/%zu%s", BAR_WIDTH, bar, done, total, done == total ? "\n" : "");
}

/* A process for each task: drivers read their variables once, and may crash. */
static void run_all(const GArray *list, const struct request *request, struct warming *results)
{
    for (size_t started = 0, done = 0; done < list->len;) {
        show_progress(done, list->len);
        if (started < list->len && started - done < (size_t)request->jobs) {
            pid_t child = fork();
            if (child == 0)
                run_task(&g_array_index(list, struct task, started), request, &results[started]);
            done += child < 0;
            started++;
        } else {
            wait(NULL);
            done++;
        }
    }
    show_progress(list->len, list->len);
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
            cli_fail("%s: %s", digest_text(g_array_index(list, struct task, i).key).text,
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
        {"jobs", 'j', "N", 0, "Builds at a time (one for each processor)", 0},
        {"device", 'd', "TEXT", 0, "Only for devices whose name holds this", 0},
        CLI_OPTION_JSON,
        {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc = "Build the cache's recipes for the drivers present, so that after an upgrade the "
               "first run is a hit.\vThe exit status is 1 if a recipe could be built for no device."};
    struct request request = {.jobs = g_get_num_processors()};
    cli_parse(&argp, argc, argv, &request);
    if (!catalog_check())
        return EXIT_FAILURE;
    if (settings.cache == CACHE_OFF || settings.cache == CACHE_READONLY)
        return cli_fail("CLSHIM_CACHE does not allow new entries");
    struct tasks tasks = {g_array_new(false, false, sizeof(struct task)),
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    store_each_file(add_task, &tasks);
    size_t size = (tasks.list->len + 1) * sizeof(struct warming);
    struct warming *results = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cli_need_memory(results == MAP_FAILED ? NULL : results);
    service_start();
    if (tasks.list->len)
        run_all(tasks.list, &request, results);
    int status = print_totals(tasks.list, results, request.json);
    munmap(results, size);
    for (size_t i = 0; i < tasks.list->len; i++)
        g_free(g_array_index(tasks.list, struct task, i).path);
    g_array_unref(tasks.list);
    g_hash_table_unref(tasks.seen);
    return status;
}
