#include "base/settings.h"
#include "driver/variables.h"
#include "jobs/worker.h"
#include "store/folder.h"
#include "tools/commands/commands.h"
#include "tools/common/cli.h"
#include "tools/common/quantity.h"
#include "tools/remote/service.h"
#include "tools/remote/upload.h"
#include "tools/worker/batch.h"
#include "tools/worker/scratch.h"
#include "tools/worker/slot.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_SECONDS 600
#define MAX_SECONDS 1e6
#define TICK (5 * MILLISECOND)

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 't')
        return ARGP_ERR_UNKNOWN;
    double ns, *seconds = state->input;
    *seconds = quantity_parse_duration(argument, SECOND, &ns) ? ns / SECOND : 0;
    if (!(*seconds > 0 && *seconds <= MAX_SECONDS))
        argp_error(state, "--timeout takes a number of seconds, not '%s'", argument);
    return 0;
}

/* Root may wait for the workers of the cache's owner. Any other user's socket only has a worker's name. */
static uid_t other_user(void)
{
    struct stat folder;
    return geteuid() == 0 && settings.cache_dir && stat(settings.cache_dir, &folder) == 0 ? folder.st_uid
                                                                                          : geteuid();
}

/* The kernel lists the workers' sockets, so there is no registry that could go stale. */
static GHashTable *find_workers(void)
{
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return NULL;
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char prefix[WORKER_NAME_SIZE], *line = NULL;
    size_t capacity = 0;
    worker_name_prefix(prefix);
    while (getline(&line, &capacity, sockets) > 0) {
        const char *name = strstr(line, prefix);
        if (name)
            g_hash_table_add(names, g_strndup(name, strcspn(name, "\n")));
    }
    free(line);
    fclose(sockets);
    return names;
}

/* Returns how many were too busy to take the request. */
static size_t hurry_workers(GHashTable *names, uint64_t deadline, struct buffer *connections)
{
    size_t busy = 0;
    uid_t user = other_user();
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);) {
        int fd = worker_flush_named(name, user, WAIT_ALL, deadline);
        busy += fd < 0 && errno == EAGAIN;
        if (fd >= 0)
            buffer_add(connections, &fd, sizeof fd);
    }
    return busy;
}

/* False if the deadline came first. The jobs then stay in the queue. */
static bool run_in_child(struct batch *batch, uint64_t deadline)
{
    int status = 0, slot;
    while (!slot_take(SLOT_TO_COMPILE, true, &slot)) {
        if (clock_now() >= deadline)
            return false;
        clock_sleep(TICK);
    }
    pid_t child = fork();
    if (child == 0) {
        /* A driver's crash must not leave a core file. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        variables_note();
        batch_run(batch);
        _exit(EXIT_SUCCESS);
    }
    if (slot >= 0)
        close(slot);
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        if (clock_now() >= deadline) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return false;
        }
        clock_sleep(TICK);
    }
    batch_finish(batch, status != 0);
    return true;
}

/* The jobs of workers that have ended, or that are out of reach in another network namespace. */
static bool finish_queue(uint64_t deadline)
{
    struct batch batch = {BATCH_ANY_ENVIRONMENT, .scope = WAIT_ALL};
    bool in_time = true;
    service_start();
    scratch_sweep();
    while (in_time && batch_gather(&batch))
        in_time = run_in_child(&batch, deadline);
    size_t unsent = upload_flush(deadline);
    if (batch.left_over)
        fprintf(stderr,
                "clshim: %zu left in the queue, for want of a driver, variable or header that the "
                "application had\n",
                batch.left_over);
    if (unsent)
        fprintf(stderr,
                "clshim: %zu left to upload: run this again with the application's remote, which `clshim "
                "doctor` checks\n",
                unsent);
    batch_reset(&batch);
    return in_time;
}

int command_wait(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"timeout", 't', "SECONDS", 0, "Give up after this long (600)", 0}, {0}};
    static const struct argp argp = {
        options, parse_option,
        .doc = "Have this machine's workers for the cache finish their entries and "
               "uploads now, and wait for them. Then do the jobs that others have left."};
    double seconds = DEFAULT_SECONDS;
    cli_parse(&argp, argc, argv, &seconds);
    struct buffer connections = {0};
    g_autoptr(GHashTable) names = find_workers();
    if (!names)
        return cli_fail("cannot look for workers in /proc/net/unix: %m");
    uint64_t start = clock_now(), deadline = start + (uint64_t)(seconds * SECOND);
    size_t busy = hurry_workers(names, MIN(deadline, start + WORKER_BACKLOG_PATIENCE), &connections);
    for (size_t i = 0; i < connections.size / sizeof(int); i++) {
        int fd = ((int *)connections.data)[i];
        uint64_t now = clock_now();
        busy += !worker_await(fd, deadline > now ? deadline - now : MILLISECOND);
        close(fd);
    }
    buffer_free(&connections);
    if (!busy && settings.cache != CACHE_READONLY && folder_check() == FOLDER_USABLE)
        busy = !finish_queue(deadline);
    return busy ? cli_fail("%zu still at work after %s", busy,
                           cli_duration((double)(clock_now() - start)).text)
                : EXIT_SUCCESS;
}
